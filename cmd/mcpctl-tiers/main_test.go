package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/internal/version"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "mcpctl-tiers-")
	if err == nil {
		binary = filepath.Join(dir, "mcpctl-tiers")
		build := exec.Command("go", "build", "-o", binary, ".")
		build.Stderr = os.Stderr
		err = build.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	m.Run()
}

type homelab struct {
	*mcpdtest.Server
	t   *testing.T
	env []string
}

func newHomelab(t *testing.T) *homelab {
	s := mcpdtest.New(t, "flash", "think")
	s.Put(mcpdtest.Row{Name: "vllm-current", Tier: "fast", Model: "flash"})
	s.Put(mcpdtest.Row{Name: "vllm-think", Tier: "heavy", Model: "think"})
	s.Put(mcpdtest.Row{Name: "lap\x1btop", Tier: "heavy", Model: "think", Kind: "virtual"})
	return &homelab{s, t, []string{"HOME=" + t.TempDir(), "MCPD_URL=" + s.URL, "MCPD_TOKEN=" + s.Token}}
}

func (h *homelab) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Env = h.env
	return cmd
}

func (h *homelab) run(args ...string) (status int, stdout, stderr string) {
	var out, errs bytes.Buffer
	cmd := h.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	_ = cmd.Run() // the status says it
	return cmd.ProcessState.ExitCode(), out.String(), errs.String()
}

// useLogin takes the token from the credentials file, which the returned function writes.
func (h *homelab) useLogin() (logIn func(token string)) {
	home := h.t.TempDir()
	require.NoError(h.t, os.Mkdir(filepath.Join(home, ".mcpctl"), 0o700))
	h.env = []string{"HOME=" + home}
	return func(token string) {
		require.NoError(h.t, os.WriteFile(filepath.Join(home, ".mcpctl", "credentials"), []byte(`{"mcpdUrl":"`+h.URL+`","token":"`+token+`"}`), 0o600))
	}
}

func TestCommands(t *testing.T) {
	setEnv := func(entry string) func(*homelab) { return func(h *homelab) { h.env = append(h.env, entry) } }
	corrupt := func(h *homelab) { h.useLogin()(`"`) }
	stop := func(h *homelab) { h.Stop() }
	for name, c := range map[string]struct {
		args   string
		setUp  func(*homelab)
		status int
		want   string
	}{
		"resolve":          {"resolve", nil, 0, `"lap\x1btop"  -      passed over: it is virtual`},
		"one tier":         {"resolve FAST", func(h *homelab) { h.Remove("vllm-think") }, 0, "vllm-current"},
		"an empty tier":    {"resolve", func(h *homelab) { h.Remove("vllm-think") }, 1, "the heavy tier is empty"},
		"a wrong tier":     {"resolve medium", nil, 2, `expected fast or heavy, got "medium"`},
		"no command":       {"", nil, 2, "expected a command"},
		"a wrong command":  {"chek", nil, 2, "Did you mean"},
		"a wrong flag":     {"check --timeout 0s", nil, 2, "--timeout"},
		"help":             {"--help", setEnv("MCPD_URL="), 0, "Exit status"},
		"version":          {"--version", setEnv("MCPD_URL="), 0, version.Version},
		"no address":       {"mcp", setEnv("MCPD_URL="), 2, "MCPD_URL"},
		"corrupt file":     {"mcp", corrupt, 2, ".mcpctl/credentials: expected a JSON object"},
		"a refused token":  {"resolve", setEnv("MCPD_TOKEN=wrong"), 2, "HTTP 401"},
		"mcpd down":        {"resolve --timeout 500ms", stop, 3, "unreachable"},
		"check":            {"check", nil, 0, "gate   vllm-current  flash  ok"},
		"check, mcpd down": {"check --timeout 500ms", stop, 3, "unreachable"},
		"a stale row": {"check", func(h *homelab) { h.Gateway.Serve("flash") }, 1,
			"HTTP 400: Invalid model name passed in model=think\n  Fix: set servedModel"},
		"a model that hangs": {"check --model-timeout 500ms", func(h *homelab) { h.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Hang: true}) }, 1,
			`vllm-think (model "think") does not answer`},
		"a starting backend": {"check --model-timeout 5s", func(h *homelab) { h.Gateway.Set("flash", mcpdtest.Model{Dead: true}) }, 1,
			"Fix: the backend is stopped or still loading"},
		"quiet with no tier": {"resolve --quiet", nil, 2, "expected one tier"},
		"a wrong shell":      {"completion tcsh", nil, 2, "expected bash, zsh"},
		"a bad interval":     {"watch --interval 0s", nil, 2, "--interval"},
		"a bad address":      {"watch --listen 9863", nil, 2, "--listen: expected"},
		"no run permission":  {"check", func(h *homelab) { h.Grant(h.Token, mcpdtest.View) }, 2, "run:llms"},
		"needs":              {"check --needs chat,Tools,json,instant,context=9000", nil, 0, "can do: chat, tools, json, instant, context of 9000 tokens"},
		"a wrong need":       {"watch --needs tool", nil, 2, `--needs: expected some of chat,tools,json,context=N,instant, got "tool"`},
		"a heavy thinker":    {"check --needs instant", func(h *homelab) { h.Gateway.Set("think", mcpdtest.Model{Thinking: true}) }, 0, "can do: instant"},
		"a short context": {"check --needs context=9000", func(h *homelab) { h.Gateway.Set("think", mcpdtest.Model{Context: 8192}) }, 1,
			"your request has 9001 input tokens.\n  Fix: raise vLLM's --max-model-len"},
		"a dead gate pin": {"check", setEnv("MCPCTL_GATE_SELECTION_LLM=gone"), 1, "Fix: point MCPCTL_GATE_SELECTION_LLM"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHomelab(t)
			if c.setUp != nil {
				c.setUp(h)
			}
			status, stdout, stderr := h.run(strings.Fields(c.args)...)
			assert.Equal(t, c.status, status, stderr)
			assert.Contains(t, stdout+stderr, c.want)
			assert.Equal(t, c.status == 0, stderr == "")
			assert.Empty(t, h.Writes())

			if c.status != 2 && !strings.HasPrefix(c.args, "-") {
				status, stdout, _ = h.run(strings.Fields(c.args + " --json")...)
				var report struct{ OK *bool }
				require.NoError(t, json.Unmarshal([]byte(stdout), &report), stdout)
				assert.Equal(t, []any{c.status, c.status == 0}, []any{status, *report.OK})
			}
		})
	}
}

func TestCheckProbesBothRowsAtOnceInThreeRequests(t *testing.T) {
	h := newHomelab(t)
	var both sync.WaitGroup
	both.Add(2)
	h.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Times: 2, Do: func() { both.Done(); both.Wait() }})
	status, _, stderr := h.run("check", "--model-timeout", "30s")
	assert.Zero(t, status, stderr)
	assert.Len(t, h.Requests(), 3)
}

func TestQuietPrintsTheNameAlone(t *testing.T) {
	h := newHomelab(t)
	status, stdout, stderr := h.run("resolve", "heavy", "--quiet")
	assert.Equal(t, []any{0, "vllm-think\n", ""}, []any{status, stdout, stderr})
	h.Remove("vllm-think")
	status, stdout, stderr = h.run("resolve", "heavy", "-q")
	assert.Equal(t, []any{1, ""}, []any{status, stdout})
	assert.Contains(t, stderr, "the heavy tier is empty")
}

func TestEachEntryOfCheckHasACause(t *testing.T) {
	h := newHomelab(t)
	causes := func() (all []string) {
		_, stdout, _ := h.run("check", "--json")
		var report struct {
			Checks []struct{ Check, Tier, Name, Cause string }
		}
		require.NoError(t, json.Unmarshal([]byte(stdout), &report), stdout)
		for _, c := range report.Checks {
			all = append(all, strings.Join(strings.Fields(fmt.Sprintln(c.Check, c.Tier, c.Name, c.Cause)), " "))
		}
		return all
	}
	h.Put(mcpdtest.Row{Name: "cloud", Tier: "heavy", Model: "retired"})
	h.Put(mcpdtest.Row{Name: "gemini", Tier: "fast", Model: "flash", Type: "gemini-cli"})
	h.Put(mcpdtest.Row{Name: "zz-trial-x", Tier: "fast", Model: "loading"})
	fine := []string{"fast vllm-current ok", "heavy vllm-think ok", "gate vllm-current ok"}
	assert.Equal(t, fine, causes())
	status, _, _ := h.run("check", "--all")
	assert.Equal(t, 1, status)
	_, stdout, _ := h.run("check", "--all")
	assert.Regexp(t, `other fast +gemini +flash +FAILED: cannot_infer\nother heavy +cloud +retired +FAILED: unknown_model\nnote: zz-trial-x is a trial row.*left behind.*\n$`, stdout)

	h.Remove("vllm-think")
	h.Remove("cloud")
	h.Gateway.Set("flash", mcpdtest.Model{Broken: "no memory"})
	assert.Equal(t, []string{"fast vllm-current failed", "heavy empty_tier", "gate vllm-current failed"}, causes())
	for cause, fault := range map[string]mcpdtest.Fault{"refused": {Status: 401}, "rate_limited": {Status: 429, Header: http.Header{"Retry-After": {"60"}}}} {
		h.Heal()
		h.Inject(fault)
		assert.Equal(t, []string{"fast " + cause, "heavy " + cause, "gate " + cause}, causes())
	}
}

func TestCheckShowsWhoAnswered(t *testing.T) {
	h := newHomelab(t)
	h.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Row: "vllm-think", Status: 200, Body: `{"model":"org/real-name","choices":[{}]}`})
	_, stdout, _ := h.run("check")
	assert.Equal(t, 1, strings.Count(stdout, " ms by "))
	assert.Contains(t, stdout, " ms by org/real-name")
}

func TestCompletionNeedsNoConfiguration(t *testing.T) {
	h := newHomelab(t)
	h.env = []string{"HOME=" + t.TempDir()}
	for want, args := range map[string][]string{
		"fast\nheavy\n:4": {"__complete", "resolve", ""}, "watch\t": {"__complete", "w"}, "--all\t": {"__complete", "check", "--a"},
		"complete -o default": {"completion", "bash"}, "#compdef mcpctl-tiers": {"completion", "zsh"},
	} {
		status, stdout, stderr := h.run(args...)
		assert.Zero(t, status, stderr)
		assert.Contains(t, stdout, want)
	}
}
