package provider

import "github.com/pulumi/pulumi-go-provider/infer"

// LookupTier gives infer the schema of mcpctl:index:lookupTier. The result is a pointer, since infer refuses a
// struct with a property named id, which only a resource reserves.
type LookupTier struct {
	infer.Fn[LookupTierArgs, *LookupTierResult]
}

// LookupTierArgs are the arguments of lookupTier.
type LookupTierArgs struct {
	Tier             Tier     `pulumi:"tier" check:"tier"`
	Prefer           []string `pulumi:"prefer,optional"`
	AllowUnreachable bool     `pulumi:"allowUnreachable,optional"`
}

// LookupTierResult is the result of lookupTier.
type LookupTierResult struct {
	Found      bool         `pulumi:"found"`
	Name       string       `pulumi:"name"`
	Model      string       `pulumi:"model"`
	ID         string       `pulumi:"id"`
	Reason     string       `pulumi:"reason"`
	Candidates []string     `pulumi:"candidates"`
	Skipped    []SkippedRow `pulumi:"skipped"`
}

// SkippedRow is a row that lookupTier passed over.
type SkippedRow struct {
	Name   string `pulumi:"name"`
	Reason string `pulumi:"reason"`
}

// Annotate describes the function.
func (f *LookupTier) Annotate(a infer.Annotator) {
	a.Describe(f, "Finds the row that fills a tier, by the same rules as services use. It runs before its own stack's "+
		"changes unless it has `dependsOn`; the stack that owns the rows can read `fast` and `heavy` from its `Llm` instead.")
}

// Annotate describes the properties.
func (l *LookupTierArgs) Annotate(a infer.Annotator) {
	a.Describe(&l.Tier, "The tier to fill.")
	a.Describe(&l.Prefer, "Row names, best first, in place of the provider's preference list.")
	a.Describe(&l.AllowUnreachable, "Return `found: false`, and not an error, when mcpd is down or refuses the token.")
}

// Annotate describes the properties.
func (l *LookupTierResult) Annotate(a infer.Annotator) {
	a.Describe(&l.Found, "Whether a row fills the tier.")
	a.Describe(&l.Name, "The row's name. Empty when none was found.")
	a.Describe(&l.Model, "The row's model. Empty when none was found.")
	a.Describe(&l.ID, "The row's mcpd id. Empty when none was found.")
	a.Describe(&l.Reason, "Why this row, or why none.")
	a.Describe(&l.Candidates, "The names of the rows that can fill the tier, best first.")
	a.Describe(&l.Skipped, "Each other row of the tier, by name, with why it was passed over.")
}

// Annotate describes the properties.
func (s *SkippedRow) Annotate(a infer.Annotator) {
	a.Describe(s, "A row of the tier that was passed over.")
	a.Describe(&s.Name, "The row's name.")
	a.Describe(&s.Reason, "Why it was passed over.")
}

// GetServedModels gives infer the schema of mcpctl:index:getServedModels.
type GetServedModels struct {
	infer.Fn[GetServedModelsArgs, GetServedModelsResult]
}

// GetServedModelsArgs are the arguments of getServedModels.
type GetServedModelsArgs struct {
	Gateway
	Match *string `pulumi:"match,optional" check:"glob"`
}

// GetServedModelsResult is the result of getServedModels.
type GetServedModelsResult struct {
	Models []string `pulumi:"models"`
	Active *string  `pulumi:"active,optional"`
}

// Annotate describes the function.
func (f *GetServedModels) Annotate(a infer.Annotator) {
	a.Describe(f, "Lists the models that a gateway serves, so that a stack need not name the model at all.")
}

// Annotate describes the properties.
func (g *GetServedModelsArgs) Annotate(a infer.Annotator) {
	a.Describe(&g.Match, "A glob that picks the models, such as `*-flash`. Letter case does not matter. Defaults to all.")
}

// Annotate describes the properties.
func (g *GetServedModelsResult) Annotate(a infer.Annotator) {
	a.Describe(&g.Models, "The models that match, sorted. Wildcards and markers are left out.")
	a.Describe(&g.Active, "Set when exactly one model matches, not counting LoRA adapters, or else exactly one alias. "+
		"It can feed `servedModel`.")
}
