package provider

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestNoSecretIsEverInClear(t *testing.T) {
	s := newStack(t)
	secrets := []string{"hush-v1", "hush-v2", `in "extra" config`, "gateway-key", "SECRET_KEY_NAME", "hidden-name", s.mcpd.Token, "sk-unknown-to-us"}
	s.mcpd.Gateway.Serve("hush-v1-flash", "hush-v1-think", "hush-v2-flash", "hush-v2-think")
	s.mcpd.SetSecret("litellm-key", "SECRET_KEY_NAME", "x")
	program := func(served string) props {
		return props{
			"servedModel": secret(served), "gateway": props{"url": s.mcpd.Gateway.URL, "apiKey": "gateway-key"},
			"apiKeyRef": props{"name": "litellm-key", "key": secret("SECRET_KEY_NAME")},
			"fast":      props{"extraConfig": props{"a": props{"b": props{"c": secret(`in "extra" config`), "d": 1}}}},
			"heavy":     secret(props{"name": "hidden-name"}),
		}
	}
	clean := func(message string) {
		t.Helper()
		for _, secret := range append(secrets, `in \"extra\" config`) {
			assert.NotContains(t, message+s.inClear(), secret)
		}
	}

	s.up(program("hush-v1-flash"))
	clean("")
	assert.False(t, flatten(s.state)["fast.name"].Secret(), "what is not made from a secret stays readable")
	clean(s.fails(program("hush-v2-flsh"), "does not serve"))

	// An error that echoes everything, on a write whose undo fails too, so that a partial state is stored.
	echo, err := json.Marshal(props{"error": strings.Join(secrets, " / "), "details": props{"echo": secrets}})
	require.NoError(t, err)
	s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Update, Skip: 1, Status: http.StatusBadRequest, Body: string(echo)})
	clean(s.fails(program("hush-v2-flash"), "The rows are mixed", "[secret] / [secret]"))
	assert.Equal(t, "hush-v2-flash", s.get("fast.model"))

	s.mcpd.Heal()
	s.mcpd.Edit(fast, func(r *mcpdtest.Row) { r.Model, r.ExtraConfig = "hush-v2-think", props{"z": "gateway-key"} })
	s.preview(program("hush-v1-flash"))
	clean("")
	require.NoError(t, s.read())
	clean("")
	s.up(program("hush-v1-flash"))
	s.settled(program("hush-v1-flash"))
	clean("")
}

func TestAValueThatBecomesSecretIsStoredAnew(t *testing.T) {
	s := newStack(t)
	s.up(oldProgram)
	s.up(props{"servedModel": secret(oldFast)})
	assert.Empty(t, s.mcpd.Writes())
	s.logged = nil
	assert.NotContains(t, s.inClear(), "glm-4.6")
}

func TestASecretAddressIsNotNamed(t *testing.T) {
	s, stopped := newStack(t), mcpdtest.Start()
	stopped.Close()
	s.config["requestTimeout"] = "1s"
	message := s.fails(with(oldProgram, props{"gateway": props{"url": secret(stopped.URL)}}), "unreachable")
	s.config["mcpdUrl"] = secret(stopped.URL)
	message += s.fails(oldProgram, "unreachable")
	assert.NotContains(t, message+s.inClear(), strings.TrimPrefix(stopped.URL, "http://"))
}

func TestBadSecretInputIsNotQuoted(t *testing.T) {
	s := newStack(t)
	message := s.fails(props{
		"servedModel": secret("hunter2-{x}"), "type": secret("hunter2"), "url": secret("hunter2:1"), "verifyTimeout": secret(123456),
		"gateway": props{"url": "http://gw", "apikey": "hunter2"}, "fast": props{"extraConfig": "hunter2"},
	}, "servedModel:", "type:", "url:", "verifyTimeout:", "gateway.apikey:", "fast.extraConfig:")
	assert.NotContains(t, message+s.inClear(), "hunter2")
	assert.NotContains(t, message+s.inClear(), "123456")
}
