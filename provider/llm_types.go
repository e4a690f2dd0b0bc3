package provider

import "github.com/pulumi/pulumi-go-provider/infer"

// RowSpec is one row of an Llm, as the program gives it.
type RowSpec struct {
	Name  *string `pulumi:"name,optional" check:"name"`
	Model *string `pulumi:"model,optional"`
	Details
}

// Annotate describes the properties.
func (r *RowSpec) Annotate(a infer.Annotator) {
	a.Describe(r, "One row of an `Llm`.")
	a.Describe(&r.Name, "The row's name. Changing it proves the new row, makes it, and then deletes the old one.")
	a.Describe(&r.Model, "The row's model. `{served}` stands for `servedModel`, and `{family}` for `servedModel` "+
		"without its last `-` segment.")
}

// RowState is one row of an Llm, as mcpd holds it.
type RowState struct {
	Name  string `pulumi:"name"`
	Model string `pulumi:"model"`
	Tier  *Tier  `pulumi:"tier,optional"`
	Details
	Backend
	Abilities
}

// Annotate describes the properties.
func (r *RowState) Annotate(a infer.Annotator) {
	a.Describe(r, "One row of an `Llm`, as mcpd holds it. `tier`, `type`, `url` and `apiKeyRef` appear only while "+
		"the row's own differ from the resource's.")
	a.Describe(&r.Name, "The row's name.")
	a.Describe(&r.Model, "The row's model, with no placeholder.")
	a.Describe(&r.Tier, "The row's tier, while it is the wrong one.")
}

// Pair is what the two rows of an Llm share.
type Pair struct {
	ServedModel *string `pulumi:"servedModel,optional" check:"model"`
	Backend
	Safeguards
}

// Annotate describes the properties.
func (p *Pair) Annotate(a infer.Annotator) {
	a.Describe(&p.ServedModel, "The name of the model that is served now. Needed unless both rows name their models in full.")
}

// LlmArgs are the inputs of an Llm.
type LlmArgs struct {
	Pair
	Fast  *RowSpec `pulumi:"fast,optional"`
	Heavy *RowSpec `pulumi:"heavy,optional"`
}

// Annotate describes the properties.
func (l *LlmArgs) Annotate(a infer.Annotator) {
	a.Describe(&l.Fast, "The row with `tier: fast`. Its name defaults to `vllm-current`, and its model to `{served}`.")
	a.Describe(&l.Heavy, "The row with `tier: heavy`. Its name defaults to `vllm-think`, and its model to `{family}-think`.")
}

// LlmState is the outputs of an Llm.
type LlmState struct {
	Pair
	Fast  RowState `pulumi:"fast"`
	Heavy RowState `pulumi:"heavy"`
	Proof
}

// Annotate describes the properties.
func (l *LlmState) Annotate(a infer.Annotator) {
	a.Describe(&l.Fast, "The row with `tier: fast`.")
	a.Describe(&l.Heavy, "The row with `tier: heavy`.")
}
