//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestASignalAnswersTheCallsUnderWay(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT} {
		h := newHomelab(t)
		a := h.agent()
		h.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Hang: true, Do: func() { assert.NoError(t, a.process.Process.Signal(signal)) }})
		a.fails("ask_tier", args{"tier": "fast", "prompt": "hi"}, "the server is shutting down")
		assert.Equal(t, "canceled", logLines(t, a.log())[0].Outcome)
		assert.True(t, a.process.ProcessState.Success())
	}
}

func TestWatchServesUntilItIsStopped(t *testing.T) {
	h := newHomelab(t)
	cmd := h.command("watch", "--listen", "127.0.0.1:0")
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	log := bufio.NewScanner(stderr)
	require.True(t, log.Scan())
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(log.Text())
	for range 2 {
		require.True(t, log.Scan())
		assert.Contains(t, log.Text(), "a tier is up")
	}
	for path, want := range map[string]string{"metrics": `mcpctl_tier_up{tier="heavy"} 1`, "healthz": "ok", "tiers/fast": `"name":"vllm-current","model":"flash"`} {
		resp, err := http.Get(fmt.Sprintf("http://%s/%s", address, path))
		require.NoError(t, err)
		body, _ := io.ReadAll(resp.Body)
		require.NoError(t, resp.Body.Close())
		assert.Contains(t, string(body), want)
	}
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	assert.NoError(t, cmd.Wait())

	_, help, _ := h.run("watch", "--help")
	assert.Contains(t, help, `(default "127.0.0.1:`)
}
