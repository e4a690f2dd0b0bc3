package provider

import (
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi-go-provider/infer"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/claims"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// Config is the provider's configuration. No property has a schema default, which would store the fallback in state.
type Config struct {
	McpdURL        *string  `pulumi:"mcpdUrl,optional" check:"mcpd"`
	Token          *string  `pulumi:"token,optional" provider:"secret" check:"token"`
	PreferFast     []string `pulumi:"preferFast,optional"`
	PreferHeavy    []string `pulumi:"preferHeavy,optional"`
	RequestTimeout *string  `pulumi:"requestTimeout,optional" check:"duration"`
}

// Annotate describes the properties.
func (c *Config) Annotate(a infer.Annotator) {
	a.Describe(c, "How to reach mcpd, and how to resolve a tier. No change here replaces a resource.")
	a.Describe(&c.McpdURL, "mcpd's address. Falls back to `MCPD_URL`, then to `~/.mcpctl/credentials`.")
	a.Describe(&c.Token, "The bearer token. Falls back to `MCPD_TOKEN`, then to `~/.mcpctl/credentials` if that file "+
		"is for the address in use.")
	a.Describe(&c.PreferFast, "Row names for the fast tier, best first. Falls back to `MCPCTL_LLM_PREFER_FAST`, then to "+
		"`vllm-fast`, `vllm-current`.")
	a.Describe(&c.PreferHeavy, "Row names for the heavy tier, best first. Falls back to `MCPCTL_LLM_PREFER_HEAVY`, then to "+
		"`vllm-think`, `vllm-thinking`.")
	a.Describe(&c.RequestTimeout, "How long one request may take, and how long a failing one is tried again. "+
		"It does not bound an inference. Defaults to `30s`.")
}

// session is a configured provider.
type session struct {
	registry  *swap.Registry
	claims    *claims.Book
	url       value[string] // mcpd's address
	timeout   time.Duration
	transport http.RoundTripper
	prefer    map[mcpd.Tier][]string
}

func (s *session) gateway(g gatewayModel) (*mcpd.Gateway, error) {
	return mcpd.NewGateway(mcpd.Config{URL: g.URL.V, Token: g.APIKey.V, Timeout: s.timeout, Transport: s.transport})
}

// engineKey reports whether the engine or the framework, and not the user, sets this key of the configuration.
func engineKey(key string) bool {
	return strings.HasPrefix(key, "__") || slices.Contains([]string{"version", "pluginDownloadURL"}, key)
}

func (o *operation) cleanConfig(given property.Map) (property.Map, *cleaner) {
	ours, c := given, &cleaner{ctx: o.ctx}
	for key := range given.All {
		if engineKey(key) {
			ours = ours.Delete(key)
		}
	}
	cleaned := c.object("", reflect.TypeFor[Config](), ours, false)
	for key, v := range given.All {
		if engineKey(key) {
			cleaned = cleaned.Set(key, v)
		}
	}
	o.call.Args = shown(cleaned)
	return cleaned, c
}

func (o *operation) checkConfig(req p.CheckRequest) (p.CheckResponse, error) {
	cleaned, c := o.cleanConfig(req.Inputs)
	o.rejected = c.err()
	return p.CheckResponse{Inputs: cleaned, Failures: c.failures}, nil
}

// diffConfig never asks for a replacement, which would replace every row.
func (o *operation) diffConfig(req p.DiffRequest) (p.DiffResponse, error) {
	found := changes{}
	for _, config := range []property.Map{req.Inputs, req.State} {
		for key := range config.All {
			if !strings.HasPrefix(key, "__") && !ignored(req.IgnoreChanges).covers(key) {
				found.compare(key, decode[any](req.Inputs.Get(key)), decode[any](req.State.Get(key)))
			}
		}
	}
	return found.response(), nil
}

func (o *operation) configure(req p.ConfigureRequest, srv *server) (*session, error) {
	config, c := o.cleanConfig(req.Args)
	if err := c.err(); err != nil {
		return nil, guard.As(guard.BadConfig, err)
	}
	timeout, _ := time.ParseDuration(text(config.Get("requestTimeout"))) // 0 when not set
	client, err := mcpd.FromEnv(mcpd.Config{
		URL: text(config.Get("mcpdUrl")), Token: text(config.Get("token")), Timeout: timeout, Transport: srv.transport,
	})
	if err != nil {
		return nil, guard.As(guard.BadConfig, err)
	}
	prefer := map[mcpd.Tier][]string{
		mcpd.Fast:  resolver.Preference(mcpd.Fast, texts(config.Get("preferFast"))...),
		mcpd.Heavy: resolver.Preference(mcpd.Heavy, texts(config.Get("preferHeavy"))...),
	}
	return &session{
		registry: swap.NewRegistry(client, prefer, &srv.claims), claims: &srv.claims, prefer: prefer,
		url:     value[string]{V: client.URL(), Set: true, Secret: config.Get("mcpdUrl").Secret()},
		timeout: timeout, transport: srv.transport,
	}, nil
}
