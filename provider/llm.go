package provider

import (
	_ "embed"
	"errors"

	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// Llm is mcpctl:index:Llm: the fast and the heavy row, moved together. Its properties are in llm_types.go.
type Llm struct {
	infer.CustomCreate[LlmArgs, LlmState] // for the schema alone
}

//go:embed docs/llm.md
var llmDocs string

// Annotate describes the resource.
func (l *Llm) Annotate(a infer.Annotator) { a.Describe(l, llmDocs) }

var llmLayout = newLayout[LlmArgs](
	place{mcpd.Fast, "vllm-current", "{served}", "set servedModel, or fast.model, to a model that is served"},
	place{mcpd.Heavy, "vllm-think", "{family}-think", `set servedModel, or heavy.model, to a model that is served. ` +
		`For a model with no thinking route, set heavy: {model: "{served}"}`},
)

// fillLlm gives each row its name and its real model, so that the preview shows them. From here on, servedModel is
// only carried along.
func fillLlm(o *operation, c *cleaner, inputs model) {
	followsServed := false
	for i, at := range llmLayout.places {
		r := &inputs.Rows[i]
		template := r.modelName().or(at.template)
		followsServed = followsServed || template.Unknown || usesServedModel(template.V)
		if r.Unknown {
			continue
		}
		r.Name = r.Name.or(at.name)
		switch filled, err := fillModel(template, inputs.servedModel()); {
		case c.failed(at.own("model")), c.failed(string(at.tier)):
		case err == nil:
			r.Fields[mcpd.FieldModel] = filled.untyped()
		case !errors.Is(err, errNoServedModel):
			c.refuse(at.own("model"), err, template.V, template.Secret)
		case !c.failed("servedModel"):
			c.fail("servedModel", "missing; expected the name of the served model, unless fast.model and heavy.model both name a model in full")
		}
	}
	if fast, heavy := inputs.Rows[0].Name, inputs.Rows[1].Name; fast.V == heavy.V && fast.V != "" {
		c.fail("heavy.name", "expected a name of its own, but fast.name is the same")
	}
	if inputs.servedModel().Set && !followsServed {
		o.Warn("servedModel has no effect, because fast.model and heavy.model both name a model in full. Take them out to follow it")
	}
}

// importedLlm sets servedModel and drops the default models, so that in the program which Pulumi prints, changing
// servedModel is a swap.
func importedLlm(inputs, state model) {
	served := state.Rows[0].Fields[mcpd.FieldModel]
	inputs.Settings["servedModel"], state.Settings["servedModel"] = served, served
	for i, at := range llmLayout.places {
		if byDefault, _ := expand(at.template, inputs.servedModel().V); byDefault == inputs.Rows[i].modelName().V {
			delete(inputs.Rows[i].Fields, mcpd.FieldModel)
		}
	}
}
