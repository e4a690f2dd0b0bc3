package provider

import (
	"errors"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/internal/redact"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// check cleans the inputs and fills in each row's name and real model, so that the preview shows them.
// It makes no request.
func (o *operation) check(req p.CheckRequest) (p.CheckResponse, error) {
	c := &cleaner{ctx: o.ctx}
	inputs := flatten(c.object("", o.kind.args, req.Inputs, false))
	fillDefaults(inputs)
	names, derived := map[string]string{}, false
	for _, s := range o.kind.slots {
		template := inputs[s.own("model")]
		derived = derived || !template.IsString() || swap.Derived(template.AsString())
		if s.tier != "" && !inputs.has(string(s.tier)) { // a row that is unknown as a whole stays so
			c.fillRow(inputs, s)
		}
		name, path := inputs.text(s.own("name")), s.own("name")
		if other, ok := names[name]; ok && name != "" {
			c.fail(path, "expected a name of its own, but %s is %q too", other, name)
		}
		names[name] = path
	}
	for name, path := range names {
		if err := o.claims.add(name, req.Urn, inputs.flag("adopt")); err != nil {
			c.fail(path, "%v", err)
		}
	}
	if inputs.has("servedModel") && !derived {
		o.Warn("servedModel has no effect, because fast.model and heavy.model are both spelt out. Take them out to follow it")
	}
	checked := inputs.nest()
	o.call.Args, o.rejected = shown(checked), c.err()
	return p.CheckResponse{Inputs: checked, Failures: c.failures}, nil
}

func fillDefaults(inputs doc) {
	for path, value := range map[string]any{"verify": true, "verifyTimeout": defaultVerifyTimeout, "adopt": false, "skipAuthCheck": false} {
		if !inputs.has(path) {
			inputs[path] = wrap(value)
		}
	}
}

func (c *cleaner) fillRow(inputs doc, s slot) {
	if path := s.own("name"); !inputs.has(path) {
		inputs[path] = property.New(s.name)
	}
	path := s.own("model")
	if c.failed(path) || c.failed(string(s.tier)) {
		return
	}
	if !inputs.has(path) {
		inputs[path] = property.New(s.model)
	}
	template, served := inputs[path], inputs["servedModel"]
	if template.IsComputed() {
		return
	}
	model, err := swap.Expand(template.AsString(), inputs.text("servedModel"))
	secret := template.Secret() || served.Secret() && swap.Derived(template.AsString())
	switch missing := errors.Is(err, swap.ErrNoServedModel); {
	case missing && served.IsComputed():
		inputs[path] = property.New(property.Computed).WithSecret(secret)
	case missing && !c.failed("servedModel"):
		c.fail("servedModel", "missing; expected the name of the served model, unless fast.model and heavy.model are both spelt out")
	case err == nil:
		inputs[path] = property.New(model).WithSecret(secret)
		if secret {
			redact.Add(c.ctx, model)
		}
	case !missing:
		c.fail(path, "%v", err)
	}
}
