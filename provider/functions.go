package provider

import (
	"fmt"
	"reflect"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/gateway"
)

// function is the type of a function's arguments, and its code.
type function struct {
	args reflect.Type
	call func(*operation, property.Map) (map[string]any, error)
}

var functions = map[string]function{
	Name + ":index:lookupTier":      {reflect.TypeFor[LookupTierArgs](), (*operation).lookupTier},
	Name + ":index:getServedModels": {reflect.TypeFor[GetServedModelsArgs](), (*operation).getServedModels},
}

// invoke checks the arguments, calls the function, and carries the secret marks across.
func (o *operation) invoke(req p.InvokeRequest) (p.InvokeResponse, error) {
	o.call.Operation += " " + string(req.Token)
	f, ok := functions[string(req.Token)]
	if !ok {
		return p.InvokeResponse{}, fmt.Errorf("unknown function %s; expected %s:index:lookupTier or %[2]s:index:getServedModels", req.Token, Name)
	}
	c := &cleaner{ctx: o.ctx}
	args := c.object("", f.args, req.Args, false)
	if o.call.Args = shown(args); len(c.failures) > 0 {
		return p.InvokeResponse{}, c.err()
	}
	if property.New(args).HasComputed() {
		return p.InvokeResponse{}, nil // the SDKs read no result as unknown
	}
	values, err := f.call(o, args)
	// The key only opens the door. Any other argument can show in the result.
	secret, result := property.New(args.Delete("apiKey")).HasSecrets(), map[string]property.Value{}
	for key, value := range values {
		result[key] = wrap(value).WithSecret(secret)
	}
	return p.InvokeResponse{Return: property.NewMap(result)}, err
}

func (o *operation) lookupTier(args property.Map) (map[string]any, error) {
	tier := mcpd.Tier(text(args.Get("tier")))
	choice, err := o.registry.Resolve(o.ctx, tier, clean.FirstList(texts(args.Get("prefer")), o.prefer[tier]))
	if err != nil {
		if !decode[bool](args.Get("allowUnreachable")).V || o.ctx.Err() != nil {
			return nil, fmt.Errorf("the %s tier: %w\nTo go on with found: false instead, set allowUnreachable", tier, err)
		}
		choice.Reason = err.Error()
	}
	var skipped []any
	for _, skip := range choice.Skipped {
		skipped = append(skipped, map[string]any{"name": skip.Name, "reason": skip.Reason})
	}
	return map[string]any{
		"found": choice.Found, "name": choice.Name, "model": choice.Model, "id": choice.ID, "reason": choice.Reason,
		"candidates": choice.Names(), "skipped": skipped,
	}, nil
}

func (o *operation) getServedModels(args property.Map) (map[string]any, error) {
	server, err := o.gateway(gatewayModel{decode[string](args.Get("url")), decode[string](args.Get("apiKey"))})
	if err != nil {
		return nil, err
	}
	listed, err := server.Models(o.ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot list the served models: %w", err)
	}
	models, match := gateway.Read(listed), decode[string](args.Get("match"))
	names, active := models.Match(match.or("*").V)
	result := map[string]any{"models": names}
	switch { // a program that reads active fails with no word of why
	case active != "":
		result["active"] = active
	case match.Secret:
		o.Warn(fmt.Sprintf("getServedModels has no active model: %d match, and it takes exactly one", len(names)))
	case match.Set:
		o.Warn(fmt.Sprintf("getServedModels has no active model: %d match %q, and it takes exactly one. The gateway serves: %s", len(names), match.V, models))
	}
	return result, nil
}
