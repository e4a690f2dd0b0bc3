package gateway_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/gateway"
)

func connect(t *testing.T, handler http.HandlerFunc, path string) *mcpd.Gateway {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	g, err := mcpd.NewGateway(mcpd.Config{URL: server.URL + path})
	require.NoError(t, err)
	return g
}

func list(t *testing.T, body string) (gateway.Models, error) {
	listed, err := connect(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/v1/models?return_wildcard_routes=true", r.URL.String())
		_, _ = io.WriteString(w, body)
	}, "").Models(t.Context())
	return gateway.Read(listed), err
}

func TestQuirks(t *testing.T) {
	for name, c := range map[string]struct {
		data, match, active string
		serves, refuses     []string
		silent              bool
	}{
		"LiteLLM": {
			data: `[{"id":"openai/*"},{"id":"no-default-models"},{"id":"flash"},{"id":"flash"}]`, match: "*", active: "flash",
			serves: []string{"flash", "openai/gpt", "openai/org/gpt"}, refuses: []string{"flsh", "Flash", "no-default-models", "anthropic/x"},
		},
		"a bare wildcard": {data: `[{"id":"*"}]`, match: "*", serves: []string{"any/thing"}},
		"only a marker":   {data: `[{"id":"no-default-models"}]`, match: "*", silent: true},
		"vLLM": {
			data: `[{"id":"org/Base","parent":null},{"id":"org/lora","parent":"org/Base"}]`, match: "*", active: "org/Base", serves: []string{"org/lora"},
		},
		"only an adapter matches": {data: `[{"id":"base"},{"id":"lora","parent":"base"}]`, match: "lora"},
		"Ollama": {
			data: `[{"id":"llama:latest"},{"id":"qwen:7b"}]`, match: "LLAMA", active: "llama:latest",
			serves: []string{"llama", "llama:latest", "LLaMA", "Qwen:7B"}, refuses: []string{"qwen"},
		},
		"llama.cpp":             {data: `[{"id":"flash","aliases":["think"]}]`, match: "*", active: "flash", serves: []string{"think"}, refuses: []string{"other"}},
		"only an alias matches": {data: `[{"id":"file.gguf","aliases":["flash"]}]`, match: "flash", active: "flash"},
		"Gemini":                {data: `[{"id":"models/flash"}]`, match: "x", serves: []string{"flash", "models/flash"}},
		"OpenRouter":            {data: `[{"id":"org/flash"}]`, match: "x", serves: []string{"org/flash:nitro"}},
		"Ollama with no models": {data: `null`, match: "*", refuses: []string{"llama"}},
	} {
		t.Run(name, func(t *testing.T) {
			models, err := list(t, `{"object":"list","data":`+c.data+`}`)
			require.NoError(t, err)
			_, active := models.Match(c.match)
			assert.Equal(t, c.active, active)
			assert.Equal(t, c.silent, models.Silent())
			for _, model := range c.serves {
				assert.True(t, models.Lists(model), model)
			}
			for _, model := range c.refuses {
				assert.False(t, models.Lists(model), model)
			}
		})
	}
}

func TestRepliesThatAreNotAList(t *testing.T) {
	for _, body := range []string{"", "<html>", "{}", `{"data":5}`, `{"data":[` + strings.Repeat("{},", mcpd.MaxRows) + `{}]}`} {
		_, err := list(t, body)
		assert.ErrorContains(t, err, "cannot use the gateway at", "%.20s", body)
	}
}

func TestOtherShapesOfList(t *testing.T) {
	for _, body := range []string{`[{"id":"m"}]`, `["m"]`, `{"models":[{"name":"m"}]}`, `{"models":[{"name":"x"}],"data":[{"id":"m"}],"more":{}}`} {
		models, err := list(t, body)
		require.NoError(t, err, body)
		assert.Equal(t, "m", models.String(), body)
	}
}

func TestAnAddressWithAVersionOfItsOwn(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/v1beta/openai/models", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"data":[{"id":"m"}]}`) })
	listed, err := connect(t, mux.ServeHTTP, "/v1beta/openai/").Models(t.Context())
	require.NoError(t, err)
	assert.True(t, gateway.Read(listed).Lists("m"))
}

func TestServesUnlisted(t *testing.T) {
	var server mcpdtest.Gateway
	server.Set("hidden", mcpdtest.Model{Unlisted: true})
	server.Set("hidden and loading", mcpdtest.Model{Unlisted: true, Dead: true})
	for model, want := range map[string]bool{"hidden": true, "hidden and loading": true, "typo": false} {
		assert.Equal(t, want, gateway.ServesUnlisted(t.Context(), connect(t, server.ServeHTTP, ""), model), model)
	}
	anyName := connect(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"choices":[{}]}`) }, "")
	assert.False(t, gateway.ServesUnlisted(t.Context(), anyName, "typo"))
}
