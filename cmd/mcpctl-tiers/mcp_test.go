package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

type args = map[string]any

// agent is a real MCP client on the built binary's stdio. Anything but the protocol on stdout would end its session.
type agent struct {
	*mcp.ClientSession
	t       *testing.T
	process *exec.Cmd
	logPath string
}

func connect(t *testing.T, transport mcp.Transport) *agent {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return &agent{ClientSession: session, t: t}
}

func (h *homelab) agent(flags ...string) *agent {
	log, err := os.Create(filepath.Join(h.t.TempDir(), "stderr"))
	require.NoError(h.t, err)
	defer func() { _ = log.Close() }()
	a := h.agentLoggingTo(log, flags...)
	a.logPath = log.Name()
	return a
}

func (h *homelab) agentLoggingTo(stderr *os.File, flags ...string) *agent {
	cmd := h.command(append([]string{"mcp"}, flags...)...)
	cmd.Stderr = stderr
	a := connect(h.t, &mcp.CommandTransport{Command: cmd})
	a.process = cmd
	return a
}

// call asserts what must hold of every result: it is no protocol error, and it has text.
func (a *agent) call(tool string, arguments any) (text string, isError bool) {
	result, err := a.CallTool(a.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if !assert.NoError(a.t, err) || !assert.Len(a.t, result.Content, 1) {
		return "", true
	}
	text = result.Content[0].(*mcp.TextContent).Text
	assert.NotEmpty(a.t, strings.TrimSpace(text))
	assert.Equal(a.t, result.IsError, result.StructuredContent == nil)
	return text, result.IsError
}

func (a *agent) works(tool string, arguments any, want string) {
	a.t.Helper()
	text, isError := a.call(tool, arguments)
	assert.False(a.t, isError, text)
	assert.Contains(a.t, text, want)
}

func (a *agent) fails(tool string, arguments any, want string) {
	a.t.Helper()
	text, isError := a.call(tool, arguments)
	assert.True(a.t, isError, text)
	assert.Contains(a.t, text, want)
}

// log ends the session, so that the log is whole, and returns it.
func (a *agent) log() string {
	_ = a.Close()
	text, err := os.ReadFile(a.logPath)
	require.NoError(a.t, err)
	return string(text)
}

type logLine struct {
	Operation, Outcome string
	Retries, Dropped   int
}

func logLines(t *testing.T, log string) (lines []logLine) {
	for text := range strings.Lines(log) {
		var line logLine
		require.NoError(t, json.Unmarshal([]byte(text), &line), text)
		require.Less(t, len(text), 8<<10)
		lines = append(lines, line)
	}
	return lines
}

func TestTools(t *testing.T) {
	h := newHomelab(t)
	a := h.agent()
	tools, err := a.ListTools(t.Context(), nil)
	require.NoError(t, err)
	require.Len(t, tools.Tools, 3)
	for _, tool := range tools.Tools {
		assert.NotEmpty(t, tool.Description)
		assert.NotNil(t, tool.OutputSchema)
	}
	a.works("resolve_tier", args{"tier": " Heavy"}, `"name":"vllm-think"`)
	a.works("check_tiers", nil, `"ok":true`)
	a.works("ask_tier", args{"tier": "fast", "prompt": h.Token + strings.Repeat(" long", 50_000)}, "An answer from flash.")
	h.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Times: 1, Status: 200, Body: `{"model":"spare","choices":[{"message":{"content":"<think>hm</think> 42"}}]}`})
	a.works("ask_tier", args{"tier": "fast", "prompt": "hi"}, `"answer":"42","answeredBy":"spare"`)

	h.Gateway.Set("flash", mcpdtest.Model{Reply: func(string) string { return "" }})
	a.fails("ask_tier", args{"tier": "fast", "prompt": "hi"}, "empty completion")
	h.Gateway.Serve("think")
	a.fails("check_tiers", args{}, `vllm-current (model "flash") does not answer`)
	a.fails("ask_tier", args{"tier": "fast", "prompt": "hi"}, "Invalid model name")
	h.Remove("vllm-current")
	a.fails("resolve_tier", args{"tier": "fast"}, "the fast tier is empty")
	a.fails("ask_tier", args{"tier": "fast", "prompt": "hi"}, "the fast tier is empty")
	assert.Len(t, logLines(t, a.log()), 9)
	assert.NotContains(t, a.log(), h.Token)
}

func TestBadArguments(t *testing.T) {
	h := newHomelab(t)
	a := h.agent()
	a.fails("resolve_tier", nil, `tier: missing; expected "fast" or "heavy"`)
	a.fails("resolve_tier", args{"tier": "medium"}, `tier: expected fast or heavy, got "medium"`)
	a.fails("resolve_tier", args{"tier": 1}, "tier: expected a string, got 1")
	a.fails("resolve_tier", args{"teir": "fast"}, "teir: no such parameter\nIt accepts tier (\"fast\" or \"heavy\")")
	a.fails("resolve_tier", []string{"fast"}, "arguments: expected a JSON object")
	a.fails("check_tiers", args{"password": "hunter2"}, "It accepts no parameters")
	a.fails("ask_tier", args{"tier": "fast", "prompt": " "}, "prompt: expected text that is not blank")
	a.fails("ask_tier", args{"tier": "fast", "prompt": strings.Repeat("x", 1<<20+1)}, "at most 1 MiB")
	_, err := a.CallTool(t.Context(), &mcp.CallToolParams{Name: "ask"})
	assert.ErrorContains(t, err, "expected one of ask_tier, check_tiers, resolve_tier")
	assert.Empty(t, h.Requests())
	assert.NotContains(t, a.log(), "hunter2")
	for _, line := range logLines(t, a.log()) {
		assert.Equal(t, "bad_argument", line.Outcome)
	}
}

func TestTheServerOutlivesMcpd(t *testing.T) {
	h := newHomelab(t)
	h.Stop()
	a := h.agent("--timeout", "1s")
	fast := args{"tier": "fast"}
	worksAgain := func() {
		// On a busy machine a call may itself take longer than the timeout.
		assert.Eventually(t, func() bool { _, isError := a.call("resolve_tier", fast); return !isError }, time.Minute, time.Millisecond)
	}
	a.fails("resolve_tier", fast, "connection refused")
	require.NoError(t, h.Restart())
	worksAgain()
	for want, fault := range map[string]mcpdtest.Fault{"closed before a reply": {Drop: true}, "unreachable": {Hang: true}} {
		h.Inject(fault)
		a.fails("resolve_tier", fast, want)
		h.Heal()
		worksAgain()
	}
	first := logLines(t, a.log())[0]
	assert.Equal(t, "transient", first.Outcome)
	assert.Positive(t, first.Retries)
}

func TestANewLoginIsPickedUpWhileItRuns(t *testing.T) {
	h := newHomelab(t)
	logIn := h.useLogin()
	logIn("expired")
	a := h.agent()
	a.fails("ask_tier", args{"tier": "fast", "prompt": "hi"}, "log in again")
	logIn(h.Token)
	a.works("ask_tier", args{"tier": "fast", "prompt": "hi"}, "An answer")
}
