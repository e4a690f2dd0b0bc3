package provider

import (
	"github.com/pulumi/pulumi-go-provider/infer"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// These types, and those in llm_types.go, llmrow.go and needs.go, are the one declaration of the resources' properties.
// infer makes the schema from them, and clean.go checks inputs against them. The check tag names the rule for a string,
// and the default tag gives a setting's default.

// Tier is the kind of work that a row is for.
type Tier string

// Values lists the tiers.
func (Tier) Values() []infer.EnumValue[Tier] {
	return []infer.EnumValue[Tier]{
		{Name: "Fast", Value: Tier(mcpd.Fast), Description: "Quick answers."},
		{Name: "Heavy", Value: Tier(mcpd.Heavy), Description: "Slow answers from a model that thinks."},
	}
}

// LlmType is the API that a backend speaks.
type LlmType string

// Values lists the types.
func (LlmType) Values() []infer.EnumValue[LlmType] {
	return []infer.EnumValue[LlmType]{
		{Name: "Anthropic", Value: "anthropic", Description: "Anthropic's API."},
		{Name: "Openai", Value: "openai", Description: "OpenAI's API, or a gateway that speaks it."},
		{Name: "Deepseek", Value: "deepseek", Description: "DeepSeek's API."},
		{Name: "Vllm", Value: "vllm", Description: "A vLLM server."},
		{Name: "Ollama", Value: "ollama", Description: "An Ollama server."},
		{Name: "GeminiCli", Value: "gemini-cli", Description: "The Gemini command line."},
	}
}

// ApiKeyRef names one key of an mcpd Secret. Its Go name is its name in the schema.
type ApiKeyRef struct { //nolint:revive // as Pulumi's SDKs name it
	Name string `pulumi:"name"`
	Key  string `pulumi:"key"`
}

// Annotate describes the properties.
func (r *ApiKeyRef) Annotate(a infer.Annotator) {
	a.Describe(r, "One key of an mcpd Secret.")
	a.Describe(&r.Name, "The name of the Secret, which must exist.")
	a.Describe(&r.Key, "The key inside the Secret.")
}

// Gateway is an OpenAI-compatible server to ask for its models.
type Gateway struct {
	URL    string  `pulumi:"url" check:"address"`
	APIKey *string `pulumi:"apiKey,optional" provider:"secret" check:"token"`
}

// Annotate describes the properties.
func (g *Gateway) Annotate(a infer.Annotator) {
	a.Describe(g, "An OpenAI-compatible server, such as LiteLLM, vLLM, Ollama or llama.cpp.")
	a.Describe(&g.URL, "The gateway's address as seen from where Pulumi runs, with or without `/v1`.")
	a.Describe(&g.APIKey, "The key to send to the gateway. Always secret.")
}

// Backend is where rows send their requests.
type Backend struct {
	Type      *LlmType   `pulumi:"type,optional" check:"type"`
	URL       *string    `pulumi:"url,optional" check:"backend"`
	APIKeyRef *ApiKeyRef `pulumi:"apiKeyRef,optional"`
}

// Annotate describes the properties.
func (b *Backend) Annotate(a infer.Annotator) {
	a.Describe(&b.Type, "The API that the backend speaks. A new row with no `type` gets `openai`. "+
		"It must be stated for a row with an `apiKeyRef` and no `url`, which sends its key to that type's public cloud.")
	a.Describe(&b.URL, "The backend's address as seen from mcpd. A trailing `/` or `/v1` is dropped.")
	a.Describe(&b.APIKeyRef, "The mcpd Secret that holds the backend's key.")
}

// Details are the optional fields of one row.
type Details struct {
	Description *string        `pulumi:"description,optional" check:"text"`
	PoolName    *string        `pulumi:"poolName,optional" check:"text"`
	ExtraConfig map[string]any `pulumi:"extraConfig,optional" provider:"secret"`
	Needs       *Needs         `pulumi:"needs,optional"`
}

// Annotate describes the properties.
func (d *Details) Annotate(a infer.Annotator) {
	a.Describe(&d.Needs, "What the row's model must be able to do. By default, a swap may not lose an ability that the row had.")
	a.Describe(&d.Description, "A description of the row.")
	a.Describe(&d.PoolName, "The pool that the row belongs to.")
	a.Describe(&d.ExtraConfig, "Further settings for the backend, as one JSON object. Always secret.")
}

// Safeguards say how rows are written.
type Safeguards struct {
	Gateway       *Gateway `pulumi:"gateway,optional"`
	Verify        *bool    `pulumi:"verify,optional" default:"true"`
	VerifyTimeout *string  `pulumi:"verifyTimeout,optional" check:"duration" default:"10m"`
	Adopt         *bool    `pulumi:"adopt,optional" default:"false"`
	SkipAuthCheck *bool    `pulumi:"skipAuthCheck,optional" default:"false"`
}

// Annotate describes the properties. Check fills in the defaults, so that every language gets the same ones.
func (s *Safeguards) Annotate(a infer.Annotator) {
	a.Describe(&s.Gateway, "When set, this gateway must serve each model before anything is written, and a preview "+
		"warns of one that it does not list.")
	a.Describe(&s.Verify, "Whether each row must answer a real inference through mcpd, and keep its abilities, before anything is switched. "+
		"A change is proved on a trial row, so the token needs `run:llms` and must be able to create and delete rows. Defaults to `true`.")
	a.Describe(&s.VerifyTimeout, "How long to wait for a gateway or a model that is starting, such as `90s`, and for each check. "+
		"Defaults to `10m`.")
	a.Describe(&s.Adopt, "Take over rows that already have these names, and never delete a row. Defaults to `false`.")
	a.Describe(&s.SkipAuthCheck, "Stop mcpd from trying the key against the backend when it is written. Defaults to `false`.")
}

// Proof is what a resource reports beside its inputs.
type Proof struct {
	IDs      map[string]string `pulumi:"ids"`
	Verified bool              `pulumi:"verified"`
}

// Annotate describes the properties.
func (p *Proof) Annotate(a infer.Annotator) {
	a.Describe(&p.IDs, "The mcpd id of each row that the resource owns, by row name.")
	a.Describe(&p.Verified, "Whether the rows, as they are recorded here, have answered a real inference.")
}
