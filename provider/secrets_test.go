package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/pulumi/pulumi/sdk/v3/go/property"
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
			"url": "http://gw.example", "apiKeyRef": props{"name": "litellm-key", "key": secret("SECRET_KEY_NAME")},
			"fast":  props{"extraConfig": props{"a": props{"b": props{"c": secret(`in "extra" config`), "d": 1}}}},
			"heavy": secret(props{"name": "hidden-name"}),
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
	clean(s.fails(program("hush-v2-flash"), "This run changed some rows", "[secret] / [secret]"))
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
	message := s.fails(with(oldProgram, props{"gateway": props{"url": secret(stopped.URL)}, "verifyTimeout": "1s"}), "unreachable")
	s.up(oldProgram)
	first := s.mcpd.URL
	s.config["mcpdUrl"] = secret(first)
	s.logged = nil
	s.up(newProgram)
	s.config["mcpdUrl"] = mcpdtest.New(t).URL
	message += s.fails(oldProgram, "this is another mcpd")
	assert.NotContains(t, message+s.inClear(), strings.TrimPrefix(first, "http://"))
	s.id, s.config["mcpdUrl"] = "", secret(stopped.URL)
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

func TestAFailureThatStoresANewlySecretValueKeepsItSecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSyncStack(t)
		s.up(with(oldProgram, props{"heavy": props{"description": "hush-text"}}))
		s.mcpd.Gateway.Serve("hush-solo")
		message := s.fails(props{"servedModel": secret("hush-solo"), "heavy": props{"description": secret("hush-text")}}, "moved to the new model")
		s.inputs = property.Map{} // the engine keeps the old inputs, which held the description in clear
		s.logged = nil
		assert.NotContains(t, message+s.inClear(), "hush")
	})
}

func TestASecretNameIsNotInItsTrialRow(t *testing.T) {
	s := newStack(t)
	s.up(with(oldProgram, props{"fast": props{"name": secret("hidden-name")}}))
	for _, r := range s.mcpd.Requests(mcpdtest.Create) {
		if isTrial(r.Row) {
			assert.NotContains(t, fmt.Sprint(r.Body), "hidden")
		}
	}
	s.preview(oldProgram)
	assert.Contains(t, s.output(), "[secret] will be deleted")
}

func TestOurWordsAndModelNamesStayReadable(t *testing.T) {
	s := newStack(t)
	s.up(oldProgram)
	s.fails(props{"servedModel": "typo-fast", "fast": props{"extraConfig": props{"mode": "fast", "a": "model", "b": "answer"}}},
		`vllm-current: model "typo-fast" does not answer`, "or fast.model,", `tier "fast", model "glm-4.6-reap", no extraConfig`)
	s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Status: 403,
		Body: `{"error":{"message":"key not allowed to access model. This key can only access models=['glm-4.6-reap']. Tried to access deepseek-v4-flash"}}`})
	s.fails(newProgram, "models=['glm-4.6-reap']. Tried to access deepseek-v4-flash", "check apiKeyRef")
}

func TestAKeyThatABackendQuotesIsMaskedAtAnyStatus(t *testing.T) {
	s := newStack(t)
	for status, quote := range map[int]string{400: "GET https://api.example/v1?key=never-seen-1", 500: "sent x-api-key never-seen-2"} {
		s.mcpd.Heal()
		s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Status: status, Body: `{"error":{"message":"` + quote + `"}}`})
		assert.NotContains(t, s.fails(oldProgram, "[secret]")+s.inClear(), "never-seen")
	}
}

func TestAnotherResourcesNameIsNotShown(t *testing.T) {
	s := newStack(t)
	theirs := s.mcpd.Put(mcpdtest.Row{Name: "a-hush-name", Tier: "heavy", Model: oldHeavy})
	s.urn = rowURN
	s.up(props{"name": "fallback", "tier": "heavy", "model": oldHeavy})
	assert.Contains(t, s.output(), theirs.ID)
	assert.NotContains(t, s.inClear(), "hush")
}
