//go:build unix

package main

import (
	"bufio"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// startServe runs the built binary, and returns it with a function that asks it for the fast tier.
func (h *homelab) startServe(flags ...string) (_ *exec.Cmd, ask func() string) {
	cmd := h.command(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	cmd.Env = append(cmd.Env, "MCPCTL_TIERS_API_KEY=a-key\n")
	stderr, err := cmd.StderrPipe()
	require.NoError(h.t, err)
	require.NoError(h.t, cmd.Start())
	h.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	first, err := bufio.NewReader(stderr).ReadString('\n')
	require.NoError(h.t, err)
	url := "http://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(first) + "/v1/chat/completions"
	return cmd, func() string {
		req, err := http.NewRequest(http.MethodPost, url, strings.NewReader(`{"model":"fast","messages":[{"role":"user","content":"hi"}]}`))
		require.NoError(h.t, err)
		req.Header.Set("Authorization", "Bearer a-key")
		resp, err := http.DefaultClient.Do(req)
		require.NoError(h.t, err)
		defer func() { _ = resp.Body.Close() }()
		body, err := io.ReadAll(resp.Body)
		require.NoError(h.t, err)
		return string(body)
	}
}

func TestServeNeedsAKeyAndListensOnLoopback(t *testing.T) {
	h := newHomelab(t)
	for key, want := range map[string]string{" ": "MCPCTL_TIERS_API_KEY is not set", "two words": "MCPCTL_TIERS_API_KEY: expected one word"} {
		h.env = append(h.env, "MCPCTL_TIERS_API_KEY="+key)
		status, _, stderr := h.run("serve")
		assert.Equal(t, 2, status)
		assert.Contains(t, stderr, want)
	}
	_, help, _ := h.run("serve", "--help")
	assert.Contains(t, help, `(default "127.0.0.1:`)
}

func TestServePicksUpANewLogin(t *testing.T) {
	h := newHomelab(t)
	logIn := h.useLogin()
	logIn(h.Token)
	_, ask := h.startServe()
	assert.Contains(t, ask(), "An answer from flash.")
	h.Grant(h.Token)
	assert.Contains(t, ask(), `"type":"refused"`)
	h.Grant("a-new-login", mcpdtest.View, mcpdtest.Run)
	logIn("a-new-login")
	assert.Contains(t, ask(), "An answer from flash.")
}

func TestServeFailsOverOnlyWhenAskedTo(t *testing.T) {
	h := newHomelab(t)
	h.Put(mcpdtest.Row{Name: "spare", Tier: "fast", Model: "think"})
	h.Gateway.Serve("think")
	_, ask := h.startServe()
	assert.Contains(t, ask(), "Invalid model name")
	_, ask = h.startServe("--failover")
	assert.Contains(t, ask(), "An answer from think.")
}

func TestSIGTERMLetsACallFinishOrTellsItsCaller(t *testing.T) {
	for timeout, want := range map[string]string{"1m": "An answer from flash.", "0s": `"code":"shutting_down"`} {
		h := newHomelab(t)
		cmd, ask := h.startServe("--shutdown-timeout", timeout)
		h.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Hang: timeout == "0s", Do: func() { assert.NoError(t, cmd.Process.Signal(syscall.SIGTERM)) }})
		assert.Contains(t, ask(), want)
		assert.NoError(t, cmd.Wait())
	}
}
