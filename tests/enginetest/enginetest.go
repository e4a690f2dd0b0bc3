// Package enginetest gives a test the real Pulumi engine, the built plugin and a stand-in mcpd.
package enginetest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/dev/consumers"
	"github.com/mcpctl/pulumi-mcpctl/dev/sandbox"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// build makes what is missing or out of date, so that no test is ever skipped for want of a tool.
var build = sync.OnceValues(func() (string, error) {
	root, err := sandbox.Root()
	if err != nil {
		return "", err
	}
	if out, err := exec.Command("make", "-C", root, "tools", "build").CombinedOutput(); err != nil {
		return "", fmt.Errorf("make tools build: %w\n%s", err, out)
	}
	return root, nil
})

// Engine is a sandbox whose environment points at its own stand-in mcpd.
type Engine struct {
	*sandbox.Sandbox
	Root string
	Mcpd *mcpdtest.Server
	t    *testing.T
}

// New returns an engine with no project. Its gateway serves both routes of glm-4.6 and of deepseek-v4.
func New(t *testing.T) *Engine {
	t.Helper()
	root, err := build()
	require.NoError(t, err)
	box, err := sandbox.New(t.TempDir(), filepath.Join(root, "bin"))
	require.NoError(t, err)
	server := mcpdtest.New(t, "glm-4.6-reap", "glm-4.6-think", "deepseek-v4-flash", "deepseek-v4-think")
	server.SetSecret("litellm-key", "API_KEY", "the-backend-key")
	box.Env["MCPD_URL"], box.Env["MCPD_TOKEN"] = server.URL, server.Token
	return &Engine{Sandbox: box, Root: root, Mcpd: server, t: t}
}

// Exports is what each of the llm-target examples exports.
func Exports(fast, heavy string) map[string]any {
	return map[string]any{"fastRow": "vllm-current", "fastModel": fast, "heavyRow": "vllm-think", "heavyModel": heavy}
}

// Program writes a YAML program, formatted as by fmt.Sprintf. The first one also makes the stack "dev".
func (e *Engine) Program(body string, args ...any) {
	e.t.Helper()
	_, err := os.Stat(filepath.Join(e.Project, "Pulumi.yaml"))
	require.NoError(e.t, e.Write("Pulumi.yaml", "name: test\nruntime: yaml\n"+fmt.Sprintf(body, args...)))
	if err != nil {
		e.Pulumi("stack", "init", "dev")
	}
}

// Run runs a program that must succeed, and returns all that it printed.
func (e *Engine) Run(program string, args ...string) string {
	e.t.Helper()
	out, err := e.Command(e.t.Context(), program, args...).CombinedOutput()
	require.NoError(e.t, err, "%s %s\n%s", program, strings.Join(args, " "), out)
	return string(out)
}

// Pulumi runs a pulumi command that must succeed.
func (e *Engine) Pulumi(args ...string) string {
	e.t.Helper()
	return e.Run("pulumi", args...)
}

// Fails runs a pulumi command that must fail.
func (e *Engine) Fails(args ...string) string {
	e.t.Helper()
	out, err := e.Command(e.t.Context(), "pulumi", args...).CombinedOutput()
	require.Error(e.t, err, "pulumi %s\n%s", strings.Join(args, " "), out)
	return string(out)
}

// UpArgs are the arguments of an up with no preview.
func UpArgs(more ...string) []string {
	return append([]string{"up", "--yes", "--skip-preview"}, more...)
}

// Up runs an up that must succeed.
func (e *Engine) Up(more ...string) string {
	e.t.Helper()
	return e.Pulumi(UpArgs(more...)...)
}

// UpFails runs an up that must fail.
func (e *Engine) UpFails(more ...string) string {
	e.t.Helper()
	return e.Fails(UpArgs(more...)...)
}

// State returns the stack's state file, as it is stored.
func (e *Engine) State() string {
	e.t.Helper()
	paths, err := filepath.Glob(filepath.Join(strings.TrimPrefix(e.Env["PULUMI_BACKEND_URL"], "file://"), ".pulumi/stacks/*/dev.json"))
	require.NoError(e.t, err)
	require.Len(e.t, paths, 1)
	text, err := os.ReadFile(paths[0])
	require.NoError(e.t, err)
	return string(text)
}

// Outputs returns the stored outputs of the resource with this name, or nil if there is none.
// The stack's own name is "PROJECT-dev".
func (e *Engine) Outputs(name string) map[string]any {
	e.t.Helper()
	var state struct {
		Checkpoint struct {
			Latest struct {
				Resources []struct {
					URN     string
					Outputs map[string]any
				}
			}
		}
	}
	require.NoError(e.t, json.Unmarshal([]byte(e.State()), &state))
	for _, resource := range state.Checkpoint.Latest.Resources {
		if strings.HasSuffix(resource.URN, "::"+name) {
			return resource.Outputs
		}
	}
	return nil
}

// RealWrites is the stand-in's log of writes, but for those to trial rows.
func (e *Engine) RealWrites() []string {
	return slices.DeleteFunc(e.Mcpd.Writes(), func(write string) bool { return strings.Contains(write, " "+mcpd.TrialPrefix) })
}

// Consumers has services call both tiers until stop is called.
func (e *Engine) Consumers(options ...resolver.Option) (stop func() consumers.Count) {
	stop, err := consumers.Start(e.Mcpd.URL, e.Mcpd.Token, options...)
	require.NoError(e.t, err)
	e.t.Cleanup(func() { stop() })
	return stop
}

// NoCallFails has services call both tiers until done is called, which asserts that none of their calls failed.
func (e *Engine) NoCallFails(options ...resolver.Option) (done func()) {
	return e.noneFails(e.Consumers(options...))
}

// NoPinnedCallFails is NoCallFails for a project, and for an agent that uses the row with this id.
func (e *Engine) NoPinnedCallFails(project, rowID string) (done func()) {
	stop, err := consumers.StartPinned(e.Mcpd.URL, e.Mcpd.Token, project, rowID)
	require.NoError(e.t, err)
	e.t.Cleanup(func() { stop() })
	return e.noneFails(stop)
}

func (e *Engine) noneFails(stop func() consumers.Count) (done func()) {
	return func() {
		e.t.Helper()
		count := stop()
		e.t.Log("consumers:", count)
		assert.NoError(e.t, count.FirstFailure, count)
	}
}
