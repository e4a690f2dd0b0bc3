package provider

import (
	"context"
	"fmt"
	"reflect"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi-go-provider/infer"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/internal/gateway"
	"github.com/mcpctl/pulumi-mcpctl/internal/redact"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

var functionArgs = map[string]reflect.Type{
	Name + ":index:lookupTier":      reflect.TypeFor[LookupTierArgs](),
	Name + ":index:getServedModels": reflect.TypeFor[GetServedModelsArgs](),
}

type sessionKey struct{}

// invoke checks the arguments and carries their secret marks. infer decodes them and calls the function.
func (o *operation) invoke(req p.InvokeRequest, next func(context.Context, p.InvokeRequest) (p.InvokeResponse, error)) (p.InvokeResponse, error) {
	t, ok := functionArgs[string(req.Token)]
	if !ok {
		return p.InvokeResponse{}, fmt.Errorf("unknown function %s; expected %s:index:lookupTier or %[2]s:index:getServedModels", req.Token, Name)
	}
	c := &cleaner{ctx: o.ctx}
	args := c.object("", t, req.Args, false)
	if o.call.Args = shown(args); len(c.failures) > 0 {
		return p.InvokeResponse{}, c.err()
	}
	if property.New(args).HasComputed() {
		return p.InvokeResponse{}, nil // the SDKs read no result as unknown
	}
	req.Args = wrap(plain(property.New(args))).AsMap()
	resp, err := next(context.WithValue(o.ctx, sessionKey{}, o.session), req)
	// The key only opens the door. Any other argument can show in the result.
	if property.New(args.Delete("apiKey")).HasSecrets() {
		for key, v := range resp.Return.All {
			resp.Return = resp.Return.Set(key, v.WithSecret(true))
		}
	}
	return resp, err
}

// LookupTier is mcpctl:index:lookupTier.
type LookupTier struct{}

// LookupTierArgs are the arguments of lookupTier.
type LookupTierArgs struct {
	Tier             Tier     `pulumi:"tier" check:"tier"`
	Prefer           []string `pulumi:"prefer,optional"`
	AllowUnreachable bool     `pulumi:"allowUnreachable,optional"`
}

// LookupTierResult is the result of lookupTier. It is returned by pointer, since infer refuses a struct with a
// property named id, which only a resource reserves.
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

// Invoke reads the rows afresh.
func (*LookupTier) Invoke(ctx context.Context, req infer.FunctionRequest[LookupTierArgs]) (infer.FunctionResponse[*LookupTierResult], error) {
	s, _ := ctx.Value(sessionKey{}).(*session)
	tier := mcpd.Tier(req.Input.Tier)
	result := &LookupTierResult{Candidates: []string{}, Skipped: []SkippedRow{}}
	choice, err := s.registry.Resolve(ctx, tier, resolver.FirstList(req.Input.Prefer, s.prefer[tier]))
	if err != nil {
		result.Reason = redact.Text(ctx, err.Error())
		if req.Input.AllowUnreachable && ctx.Err() == nil {
			return infer.FunctionResponse[*LookupTierResult]{Output: result}, nil
		}
		return infer.FunctionResponse[*LookupTierResult]{},
			fmt.Errorf("the %s tier: %w\nTo go on with found: false instead, set allowUnreachable", tier, err)
	}
	result.Found, result.Name, result.Model, result.ID = choice.Found, choice.Name, choice.Model, choice.ID
	result.Reason, result.Candidates = choice.Reason, choice.Candidates
	for _, skip := range choice.Skipped {
		result.Skipped = append(result.Skipped, SkippedRow(skip))
	}
	return infer.FunctionResponse[*LookupTierResult]{Output: result}, nil
}

// GetServedModels is mcpctl:index:getServedModels.
type GetServedModels struct{}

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
	a.Describe(&g.Active, "Set when exactly one model matches, not counting LoRA adapters. It can feed `servedModel`.")
}

// Invoke asks the gateway.
func (*GetServedModels) Invoke(ctx context.Context, req infer.FunctionRequest[GetServedModelsArgs]) (infer.FunctionResponse[GetServedModelsResult], error) {
	s, _ := ctx.Value(sessionKey{}).(*session)
	g, pattern := gateway.Gateway{URL: req.Input.URL, Timeout: s.timeout}, "*"
	if req.Input.APIKey != nil {
		g.Key = *req.Input.APIKey
	}
	if req.Input.Match != nil {
		pattern = *req.Input.Match
	}
	var resp infer.FunctionResponse[GetServedModelsResult]
	models, err := g.List(ctx)
	if err != nil {
		return resp, fmt.Errorf("cannot list the served models: %w", err)
	}
	names, active := models.Match(pattern)
	if resp.Output.Models = names; active != "" {
		resp.Output.Active = &active
	}
	return resp, nil
}
