//go:build live && unix

package tests

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// router is a real llama.cpp server that serves each file of a folder as a model.
type router struct {
	t    *testing.T
	port int
	stop func()
}

func (r *router) url() *url.URL {
	return &url.URL{Scheme: "http", Host: "127.0.0.1:" + strconv.Itoa(r.port)}
}

// serve starts the router afresh with exactly these models.
func (r *router) serve(models ...string) {
	t, dir := r.t, r.t.TempDir()
	r.stop()
	for _, model := range models {
		require.NoError(t, os.WriteFile(filepath.Join(dir, model+".gguf"), tinyModel(), 0o600))
	}
	cmd := exec.Command(cmp.Or(os.Getenv("LLAMA_SERVER"), "llama-server"),
		"--offline", "--host", "127.0.0.1", "--port", strconv.Itoa(r.port), "--models-dir", dir, "--threads", "1")
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), "HOME="+t.TempDir()), &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, cmd.Start(), "install llama.cpp, and put llama-server on the PATH or in LLAMA_SERVER")
	r.stop = func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // with the process of each model
		_ = cmd.Wait()
	}
	require.Eventually(t, func() bool {
		resp, err := http.Get(r.url().String() + "/v1/models")
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	}, time.Minute, 100*time.Millisecond)
}

func TestLiveGateway(t *testing.T) {
	e := newEngine(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	llama := &router{t: t, port: free.Addr().(*net.TCPAddr).Port, stop: func() {}}
	require.NoError(t, free.Close())
	t.Cleanup(func() { llama.stop() })
	address := llama.url().String()
	e.Mcpd.Route(address, httputil.NewSingleHostReverseProxy(llama.url()))
	e.Mcpd.Gateway.Serve() // only the real one can answer

	llama.serve(oldFast, oldHeavy)
	e.llm("llm", "url: '"+address+"/v1', servedModel: "+oldFast, "")
	e.Up()
	e.holds(oldFast, oldHeavy)

	t.Log("a swap, to the model that getServedModels finds")
	llama.serve(newFast, newHeavy)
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
	assert.Contains(t, e.UpFails(), "mcpd is as it was")
	e.holds(newFast, newHeavy)

	t.Log("a model taken away")
	llama.serve(newFast)
	check := e.Command(t.Context(), "mcpctl-tiers", "check")
	out, _ := check.CombinedOutput()
	assert.Equal(t, 1, check.ProcessState.ExitCode(), "%s", out)
	assert.Contains(t, string(out), `vllm-think (model "deepseek-v4-think") does not answer`)

	t.Log("a real completion, and the stand-in's refusal beside the real one")
	client, err := mcpd.New(mcpd.Config{URL: e.Mcpd.URL, Token: e.Mcpd.Token})
	require.NoError(t, err)
	chat := mcpd.Prompt("one")
	chat.MaxTokens, chat.Temperature = 4, new(0.0)
	completion, err := client.Infer(t.Context(), fast, chat)
	require.NoError(t, err)
	assert.Regexp(t, "one|two|three|four|five|six|seven|eight", completion.Text)
	assert.True(t, completion.Truncated)

	live, ok := errors.AsType[*mcpd.Error](client.Probe(t.Context(), heavy))
	require.True(t, ok)
	assert.Equal(t, http.StatusBadRequest, live.Status)
	assert.True(t, mcpd.UnknownModel(live))
	e.Mcpd.Route(address, e.Mcpd.Gateway)
	e.Mcpd.Gateway.Imitate(mcpdtest.LlamaCpp)
	imitated, _ := errors.AsType[*mcpd.Error](client.Probe(t.Context(), heavy))
	assert.Equal(t, live, imitated)
}
