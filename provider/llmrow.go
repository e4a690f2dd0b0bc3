package provider

import (
	_ "embed"

	"github.com/pulumi/pulumi-go-provider/infer"
)

// LlmRow is mcpctl:index:LlmRow: one row alone.
type LlmRow struct {
	infer.CustomCreate[LlmRowArgs, LlmRowState] // for the schema alone
}

//go:embed docs/llmrow.md
var llmRowDocs string

// Annotate describes the resource.
func (l *LlmRow) Annotate(a infer.Annotator) { a.Describe(l, llmRowDocs) }

// LlmRowArgs are the inputs of an LlmRow.
type LlmRowArgs struct {
	Name  string `pulumi:"name" check:"name"`
	Tier  Tier   `pulumi:"tier" check:"tier"`
	Model string `pulumi:"model" check:"model"`
	Details
	Backend
	Safeguards
}

// Annotate describes the properties.
func (l *LlmRowArgs) Annotate(a infer.Annotator) {
	a.Describe(&l.Name, "The row's name. Changing it proves the new row, makes it, and then deletes the old one.")
	a.Describe(&l.Tier, "The tier that the row can fill.")
	a.Describe(&l.Model, "The row's model.")
}

// LlmRowState is the outputs of an LlmRow.
type LlmRowState struct {
	LlmRowArgs
	Abilities
	Proof
}

var llmRowLayout = newLayout[LlmRowArgs](place{setModel: "set model to one that is served"})
