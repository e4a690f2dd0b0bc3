package gateway_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/provider/internal/gateway"
)

func list(t *testing.T, body string) (gateway.Models, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/v1/models", r.URL.Path)
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	return gateway.Gateway{URL: server.URL, Timeout: time.Minute}.List(t.Context())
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
			serves: []string{"llama", "llama:latest"}, refuses: []string{"qwen"},
		},
		"Ollama with no models": {data: `null`, match: "*", refuses: []string{"llama"}},
	} {
		t.Run(name, func(t *testing.T) {
			models, err := list(t, `{"object":"list","data":`+c.data+`}`)
			require.NoError(t, err)
			_, active := models.Match(c.match)
			assert.Equal(t, c.active, active)
			assert.Equal(t, c.silent, models.Silent())
			for _, model := range c.serves {
				assert.True(t, models.Serves(model), model)
			}
			for _, model := range c.refuses {
				assert.False(t, models.Serves(model), model)
			}
		})
	}
}

func TestRepliesThatAreNotAList(t *testing.T) {
	for _, body := range []string{"", "<html>", "{}", "[]", `{"data":5}`, `{"data":[` + strings.Repeat("{},", gateway.MaxModels) + `{}]}`} {
		_, err := list(t, body)
		assert.ErrorContains(t, err, "cannot use the gateway at", "%.20s", body)
	}
}
