//go:build live && unix

package tests

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/retry"
	"github.com/mcpctl/pulumi-mcpctl/tests/enginetest"
)

// homelab is the stand-in mcpd in front of a real LiteLLM, with its cache on. Each family of models has a backend
// at a port of its own, which is closed at first. LiteLLM takes it for a vLLM, unless the family has the prefix nativeOllama.
type homelab struct {
	engine
	gateway  string
	backends map[string]*port
	vllm     *mcpdtest.Gateway // answers for any backend that is not llama.cpp
}

// nativeOllama has LiteLLM translate to Ollama's own API.
const nativeOllama = "native-"

func newHomelab(t *testing.T, families ...string) homelab {
	h := homelab{engine{enginetest.New(t), t}, "", map[string]*port{}, &mcpdtest.Gateway{}}
	h.vllm.Imitate(mcpdtest.VLLM)
	type object = map[string]any
	var routes []object
	for _, family := range families {
		h.backends[family] = closedPort(t)
		for _, model := range []string{family + "-flash", family + "-think"} {
			h.vllm.Set(model, mcpdtest.Model{})
			params := object{"model": "hosted_vllm/" + model, "api_base": h.backends[family].url() + "/v1"}
			if strings.HasPrefix(family, nativeOllama) {
				params = object{"model": "ollama_chat/" + model, "api_base": h.backends[family].url()}
			}
			routes = append(routes, object{"model_name": model, "litellm_params": params})
		}
	}
	config, err := json.Marshal(object{
		"model_list": routes, "litellm_settings": object{"cache": true, "cache_params": object{"type": "local"}},
		"router_settings": object{"fallbacks": []object{{"backed-flash": []string{"old-flash"}}, {"backed-think": []string{"old-think"}}}},
	})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, config, 0o600))
	at := freePort(t)
	cmd := exec.Command(conda(t, "litellm", "litellm-proxy"), fmt.Sprint(at.number))
	cmd.Env = append(os.Environ(), "CONFIG_FILE_PATH="+path)
	start(t, cmd, at.url()+"/v1/models")

	h.gateway = at.url()
	h.Mcpd.Gateway.Serve() // only the real one can answer
	h.Mcpd.Route(h.gateway, proxyTo(t, h.gateway))
	return h
}

func (h homelab) program(family, more string) {
	h.llm("llm", fmt.Sprintf("servedModel: %s-flash, url: '%s', %s", family, h.gateway, more), "")
}

// upWhileLoading opens the backend only once LiteLLM has failed a probe for each row, and returns when that was.
func (h homelab) upWhileLoading(open func()) (opened time.Time) {
	h.Mcpd.ClearLog()
	up := make(chan error, 1)
	go func() {
		out, err := h.Command(h.t.Context(), "pulumi", enginetest.UpArgs()...).CombinedOutput()
		h.t.Logf("%s", out)
		up <- err
	}()
	eventually(h.t, func() bool {
		failed := map[string]bool{}
		for _, r := range h.Mcpd.Requests(mcpdtest.Infer) {
			if r.Status >= 400 && r.Row != fast && r.Row != heavy {
				failed[r.Row] = true
			}
		}
		return len(failed) == 2
	}, "no probe failed")
	assert.Empty(h.t, h.RealWrites())
	open()
	opened = time.Now()
	require.NoError(h.t, <-up)
	return opened
}

func (h homelab) client() *mcpd.Client {
	client, err := mcpd.New(mcpd.Config{URL: h.Mcpd.URL, Token: h.Mcpd.Token})
	require.NoError(h.t, err)
	return client
}

func TestLiveSwapsBehindLiteLLM(t *testing.T) {
	h := newHomelab(t, "old", "next", "tiny")
	gateway := "gateway: {url: '" + h.gateway + "'}"
	h.backends["old"].open(h.vllm)
	h.program("old", gateway)
	h.Up()

	t.Log("a typo, with and without the gateway check, and then a model that loads beside the old one")
	done := h.NoCallFails()
	h.program("nxet", gateway)
	assert.Contains(t, h.UpFails(), "It serves: next-flash, next-think, old-flash")
	h.program("nxet", "")
	assert.Contains(t, h.UpFails(), "Set servedModel")
	h.holds("old-flash", "old-think")
	h.program("next", gateway)
	h.upWhileLoading(func() { h.backends["next"].open(h.vllm) })
	done()
	h.holds("next-flash", "next-think")
	streamInStep(t, h.openAI(), h.vllm, "next-think")

	t.Log("one GPU: the old backend stops, and a real llama.cpp opens its port late")
	llama := freePort(t)
	startLlama(t, llama, "tiny-flash", "tiny-think")
	h.backends["next"].close()
	stop := h.Consumers()
	h.program("tiny", gateway)
	opened := h.upWhileLoading(func() { h.backends["tiny"].open(proxyTo(t, llama.url())) })
	ended := time.Since(opened)
	t.Logf("the up ended %s after the port opened; consumers: %s", ended.Round(10*time.Millisecond), stop())
	h.holds("tiny-flash", "tiny-think")
	h.NoCallFails()()
	h.Run("mcpctl-tiers", "check")

	chat, client, text := chatWith("heavy"), h.openAI(), ""
	chat.MaxTokens = openai.Int(4)
	stream := client.Chat.Completions.NewStreaming(t.Context(), chat)
	for stream.Next() {
		for _, choice := range stream.Current().Choices {
			text += choice.Delta.Content
		}
	}
	require.NoError(t, stream.Err())
	assert.Contains(t, text, scriptedWord)
}

func TestLiveNeitherLiteLLMsCacheNorItsFallbackPassesTheProbe(t *testing.T) {
	h := newHomelab(t, "old", "backed")
	h.backends["old"].open(h.vllm)
	h.program("old", "")
	h.Up()
	ask := func(row string) string {
		answer, err := h.client().Infer(retry.Impatient(t.Context()), row, mcpd.Prompt("the same prompt"))
		require.NoError(t, err)
		return answer.Text
	}

	h.Mcpd.Put(mcpdtest.Row{Name: "caller", Model: "backed-flash", URL: h.gateway})
	assert.Equal(t, "An answer from old-flash.", ask("caller"), "the fallback hides the dead route from a caller")
	h.Mcpd.Remove("caller")
	h.program("backed", "verifyTimeout: 20s")
	assert.Contains(t, h.UpFails(), "Cannot connect to host")
	h.holds("old-flash", "old-think")

	ask(fast)
	h.Run("mcpctl-tiers", "check")
	h.backends["old"].close()
	assert.Equal(t, "An answer from old-flash.", ask(fast), "the cache hides the stopped backend from a caller")
	out, _ := h.Command(t.Context(), "mcpctl-tiers", "check", "--timeout", "1s").CombinedOutput()
	assert.Len(t, regexp.MustCompile("FAILED: starting").FindAll(out, -1), 3, "%s", out)
}

func TestLiveTheStandInRepliesAsLiteLLMDoes(t *testing.T) {
	h := newHomelab(t, "old", "dead", "backed", "dying")
	h.backends["old"].open(h.vllm)
	h.backends["dying"].open(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		panic(http.ErrAbortHandler)
	}))
	for model, m := range map[string]mcpdtest.Model{"old-flash": {}, "dead-flash": {Dead: true}, "backed-flash": {Dead: true, Fallback: "old-flash"}} {
		h.Mcpd.Gateway.Set(model, m)
	}
	type reply struct {
		Text    string
		Kind    mcpd.Kind
		Status  int
		Reached bool
	}
	replies := func(model, url, words string) (got []reply) {
		h.Mcpd.Put(mcpdtest.Row{Name: "row", Model: model, URL: url})
		answer, err := h.client().Infer(retry.Impatient(t.Context()), "row", mcpd.Prompt("hi"))
		_, probed := h.client().Try(t.Context(), "row", mcpd.Ping())
		assert.Contains(t, mcpd.Details(probed).Message, words)
		for _, e := range []mcpd.Error{mcpd.Details(err), mcpd.Details(probed)} {
			got = append(got, reply{answer.Text, e.Kind, e.Status, e.MayHaveApplied})
		}
		return got
	}
	const closed = "litellm.InternalServerError: InternalServerError: Hosted_vllmException - Cannot connect to host"
	for model, words := range map[string]string{"old-flash": "", "typo": "Invalid model name passed in model=typo", "dead-flash": closed, "backed-flash": closed} {
		assert.Equal(t, replies(model, h.gateway, words), replies(model, "", words), model)
	}
	assert.True(t, replies("dying-flash", h.gateway, "Server disconnected")[0].Reached)
}
