package provider

import (
	_ "embed"
	"fmt"
	"reflect"
	"slices"

	"github.com/pulumi/pulumi-go-provider/infer"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// Llm gives infer the schema of mcpctl:index:Llm. Its lifecycle is that of its kind.
type Llm struct {
	infer.CustomCreate[LlmArgs, LlmState]
}

// LlmRow gives infer the schema of mcpctl:index:LlmRow. Its lifecycle is that of its kind.
type LlmRow struct {
	infer.CustomCreate[LlmRowArgs, LlmRowState]
}

var (
	//go:embed docs/llm.md
	llmDocs string
	//go:embed docs/llmrow.md
	llmRowDocs string
)

// Annotate describes the resource.
func (l *Llm) Annotate(a infer.Annotator) { a.Describe(l, llmDocs) }

// Annotate describes the resource.
func (l *LlmRow) Annotate(a infer.Annotator) { a.Describe(l, llmRowDocs) }

// kind is a resource type. The two differ only in where their properties put each row.
type kind struct {
	args  reflect.Type
	slots []slot
}

// slot is the place of one row in a resource.
type slot struct {
	// tier is also the property that holds the row. It is "" when the resource is the row itself.
	tier        mcpd.Tier
	name, model string // the defaults
	modelFix    string
}

var kinds = map[string]kind{
	Name + ":index:Llm": {reflect.TypeFor[LlmArgs](), []slot{
		{mcpd.Fast, "vllm-current", "{served}", "Set servedModel, or fast.model, to a model that is served"},
		{mcpd.Heavy, "vllm-think", "{family}-think", `Set servedModel, or heavy.model, to a model that is served. ` +
			`For a model with no thinking route, set heavy: {model: "{served}"}`},
	}},
	Name + ":index:LlmRow": {reflect.TypeFor[LlmRowArgs](), []slot{{modelFix: "Set model to one that is served"}}},
}

func kindOf(urn resource.URN) (kind, error) {
	k, ok := kinds[string(urn.Type())]
	if !ok {
		return k, fmt.Errorf("unknown resource type %s; expected %s:index:Llm or %[2]s:index:LlmRow", urn.Type(), Name)
	}
	return k, nil
}

// own is the path of a property of this row alone.
func (s slot) own(member string) string {
	if s.tier == "" {
		return member
	}
	return string(s.tier) + "." + member
}

// path is where the program sets a field.
func (s slot) path(field mcpd.Field) string {
	if shared(field) {
		return string(field)
	}
	return s.own(string(field))
}

// shared reports whether the field is part of the backend, which all of a resource's rows have in common.
func shared(field mcpd.Field) bool {
	return slices.Contains([]mcpd.Field{mcpd.FieldType, mcpd.FieldURL, mcpd.FieldAPIKeyRef}, field)
}
