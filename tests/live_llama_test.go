//go:build live && unix

package tests

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestLiveLlamaCppAsTheGateway(t *testing.T) {
	e, llama, stop := newEngine(t), freePort(t), func() {}
	serve := func(models ...string) { stop(); stop = startLlama(t, llama, models...) }
	address := llama.url()
	e.Mcpd.Route(address, proxyTo(t, address))
	e.Mcpd.Gateway.Serve() // only the real one can answer

	serve(oldFast, oldHeavy)
	e.llm("llm", "url: '"+address+"/v1', servedModel: "+oldFast, "")
	e.Up()
	e.holds(oldFast, oldHeavy)

	t.Log("a swap, to the model that getServedModels finds")
	serve(newFast, newHeavy)
	e.Program(`variables:
  served: {'fn::invoke': {function: 'mcpctl:index:getServedModels', arguments: {url: '%s', match: '*-flash'}, return: active}}
resources:
  llm: {type: 'mcpctl:index:Llm', properties: {servedModel: '${served}', url: '%[1]s', gateway: {url: '%[1]s'}}}
`, address)
	e.Up()
	e.holds(newFast, newHeavy)
	e.Run("mcpctl-tiers", "check")

	t.Log("a mistyped swap, with and without the gateway check")
	typo := "url: '" + address + "', servedModel: deepseek-v4-flsh"
	e.llm("llm", typo+", gateway: {url: '"+address+"'}", "")
	assert.Contains(t, e.UpFails(), "It serves: deepseek-v4-flash, deepseek-v4-think")
	e.llm("llm", typo, "")
	assert.Contains(t, e.UpFails(), "This run changed no row")
	e.holds(newFast, newHeavy)

	t.Log("a model taken away")
	serve(newFast)
	check := e.Command(t.Context(), "mcpctl-tiers", "check")
	out, _ := check.CombinedOutput()
	assert.Equal(t, 1, check.ProcessState.ExitCode(), "%s", out)
	assert.Contains(t, string(out), `vllm-think (model "deepseek-v4-think") does not answer`)

	t.Log("a real completion, and the stand-in's refusal beside the real one")
	client, err := mcpd.New(mcpd.Config{URL: e.Mcpd.URL, Token: e.Mcpd.Token})
	require.NoError(t, err)
	chat := mcpd.Prompt("one")
	chat.MaxTokens, chat.Temperature = 1, new(0.0)
	completion, err := client.Infer(t.Context(), fast, chat)
	require.NoError(t, err)
	assert.Equal(t, scriptedWord, completion.Text)
	assert.True(t, completion.Truncated)

	_, err = client.Try(t.Context(), heavy, mcpd.Ping())
	live := mcpd.Details(err)
	assert.Equal(t, []any{http.StatusBadRequest, mcpd.UnknownModel}, []any{live.Status, live.Kind})
	e.Mcpd.Route(address, e.Mcpd.Gateway)
	e.Mcpd.Gateway.Imitate(mcpdtest.LlamaCpp)
	_, err = client.Try(t.Context(), heavy, mcpd.Ping())
	assert.EqualError(t, err, live.Error())
}

func TestLiveLlamaCppWithOneSlot(t *testing.T) {
	e, llama, watch := newEngine(t), freePort(t), freePort(t)
	startRouter(t, llama, 1, oldFast, oldHeavy, newFast, newHeavy)
	e.Mcpd.Route(llama.url(), proxyTo(t, llama.url()))
	e.Mcpd.Gateway.Serve() // only the real one can answer
	for _, models := range [][2]string{{oldFast, oldHeavy}, {newFast, newHeavy}, {oldFast, oldHeavy}} {
		e.llm("llm", "url: '"+llama.url()+"', servedModel: "+models[0], "")
		e.Up()
		e.holds(models[0], models[1])
		e.Run("mcpctl-tiers", "check")
	}
	assert.True(t, slices.ContainsFunc(e.Mcpd.Requests(mcpdtest.Infer), func(r mcpdtest.Request) bool { return r.Status == http.StatusInternalServerError }),
		"two probes did collide")

	cmd, log := e.Command(t.Context(), "mcpctl-tiers", "watch", "--listen", watch.host(), "--interval", "3s"), &bytes.Buffer{}
	cmd.Stderr = log
	e.Mcpd.ClearLog()
	stop := start(t, cmd, watch.url()+"/healthz")
	eventually(t, func() bool { return len(e.Mcpd.Requests(mcpdtest.List)) > 4 }, "the watch does not check")
	assert.Len(t, regexp.MustCompile(`mcpctl_tier_up\{.*\} 1`).FindAllString(get(watch.url()+"/metrics"), -1), 2)
	stop()
	assert.NotContains(t, log.String(), "is down")
}
