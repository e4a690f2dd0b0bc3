// Package tests runs the built plugin on the real Pulumi engine. provider's own tests hold the variations that
// need no engine.
package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
	"github.com/mcpctl/pulumi-mcpctl/tests/enginetest"
)

const (
	fast, heavy       = "vllm-current", "vllm-think"
	oldFast, oldHeavy = "glm-4.6-reap", "glm-4.6-think"
	newFast, newHeavy = "deepseek-v4-flash", "deepseek-v4-think"
	llmURN            = "urn:pulumi:dev::test::mcpctl:index:Llm::llm"
)

type engine struct {
	*enginetest.Engine
	t *testing.T
}

func newEngine(t *testing.T) engine {
	t.Parallel()
	return engine{enginetest.New(t), t}
}

// deployed starts with the rows on the old model.
func deployed(t *testing.T) engine {
	e := newEngine(t)
	e.llm("llm", "servedModel: "+oldFast, "")
	e.Up()
	e.Mcpd.ClearLog()
	return e
}

// llm writes a program of one Llm.
func (e engine) llm(name, properties, options string) {
	e.Program("resources:\n  %s: {type: 'mcpctl:index:Llm', properties: {%s}, options: {%s}}\n", name, properties, options)
}

// holds asserts the rows' models, in mcpd and in the state.
func (e engine) holds(fastModel, heavyModel string) {
	e.t.Helper()
	assert.Equal(e.t, map[string]string{fast: fastModel, heavy: heavyModel}, e.Mcpd.Models())
	for tier, want := range map[string]map[string]any{"fast": {"name": fast, "model": fastModel}, "heavy": {"name": heavy, "model": heavyModel}} {
		row, _ := e.Outputs("llm")[tier].(map[string]any)
		delete(row, "can")
		assert.Equal(e.t, want, row)
	}
}

func (e engine) settled() {
	e.t.Helper()
	e.Pulumi("preview", "--expect-no-changes")
}

func (e engine) onlyRead() {
	e.t.Helper()
	assert.Empty(e.t, e.Mcpd.Requests(mcpdtest.Create, mcpdtest.Update, mcpdtest.Delete, mcpdtest.Infer))
}

func TestSwap(t *testing.T) {
	e := deployed(t)
	e.Mcpd.SetReading(mcpdtest.Likely()) // an mcpd that answers 204 costs a read for each write
	ids := e.Outputs("llm")["ids"]
	e.llm("llm", "servedModel: "+newFast, "")
	preview := e.Pulumi("preview", "--diff")
	assert.Contains(t, preview, `model: "glm-4.6-reap" => "deepseek-v4-flash"`)
	assert.Contains(t, preview, `model: "glm-4.6-think" => "deepseek-v4-think"`)
	e.onlyRead()

	e.Mcpd.ClearLog()
	out := e.Pulumi("up", "--yes")
	assert.NotContains(t, out, "warning")
	assert.Contains(t, out, "answered: vllm-current on deepseek-v4-flash, vllm-think on deepseek-v4-think")
	// How many lists it takes depends on time, so provider's tests count those on a fake clock.
	assert.Len(t, e.Mcpd.Requests(mcpdtest.Get, mcpdtest.Create, mcpdtest.Infer, mcpdtest.Update, mcpdtest.Delete), 16)
	e.holds(newFast, newHeavy)
	assert.Equal(t, ids, e.Outputs("llm")["ids"])
	assert.NotContains(t, e.State(), e.Mcpd.Token, "a token from the environment is never stored")
	e.Pulumi("refresh", "--yes", "--skip-preview", "--expect-no-changes")
	e.settled()

	e.Pulumi("destroy", "--yes", "--skip-preview")
	assert.Empty(t, e.Mcpd.Rows())
	shared, err := filepath.Glob(filepath.Join(e.Env["TMPDIR"], "pulumi-mcpctl-*"))
	require.NoError(t, err)
	assert.Empty(t, shared, "a run removes the folder that its plugins share")
}

func TestNoCallFailsDuringASwap(t *testing.T) {
	const never = 1 << 30
	for name, c := range map[string]struct {
		before, after string
		loading       int
		fails         string
	}{
		"a model that loads for a while": {loading: 3},
		"one that never loads":           {after: "verifyTimeout: 1s", loading: never, fails: "did not answer within 1s"},
		"a typo beside a slow row":       {after: "heavy: {model: typo}", loading: never, fails: `"typo" does not answer`},
		"a row renamed":                  {after: "fast: {name: vllm-fast}", loading: 2},
		"a pinned row renamed":           {after: "heavy: {name: vllm-thinking}", loading: 2, fails: "it follows vllm-thinking"},
		"rows with names of their own":   {before: "fast: {name: quick}, heavy: {name: wise},", loading: 2},
		"a wrong url":                    {after: "url: 'http://wrong.example', verifyTimeout: 1s", fails: "did not answer within 1s"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			e.llm("llm", c.before+"servedModel: "+oldFast, "")
			e.Up()
			e.Mcpd.Route("http://wrong.example", nil)
			e.Mcpd.Gateway.Set(newFast, mcpdtest.Model{Loading: c.loading})
			pinned := e.Outputs("llm")["heavy"].(map[string]any)["name"].(string)
			e.Mcpd.PutProject(mcpdtest.Project{Name: "web", LlmProvider: pinned})
			e.Mcpd.Edit(pinned, func(r *mcpdtest.Row) { r.InUse = true })
			defer e.NoPinnedCallFails("web", e.Mcpd.Row(pinned).ID)()
			defer e.NoCallFails()()
			if e.llm("llm", c.before+"servedModel: "+newFast+", "+c.after, ""); c.fails == "" {
				e.Up()
			} else {
				assert.Contains(t, e.UpFails(), c.fails)
			}
			assert.Len(t, e.Mcpd.Rows(), 2+strings.Count(c.fails, "it follows"))
		})
	}
}

func TestWithFailoverAOneGPUSwapFailsNoCall(t *testing.T) {
	e := deployed(t)
	e.Mcpd.Gateway.Set("hosted", mcpdtest.Model{})
	for _, tier := range []string{"fast", "heavy"} {
		e.Mcpd.Put(mcpdtest.Row{Name: tier + "-fallback", Tier: tier, Model: "hosted"})
	}
	defer e.NoCallFails(resolver.WithFailover())()
	without := e.Consumers()
	e.Mcpd.Gateway.Set(oldFast, mcpdtest.Model{Dead: true})
	e.Mcpd.Gateway.Set(oldHeavy, mcpdtest.Model{Dead: true})
	e.Mcpd.Gateway.Set(newFast, mcpdtest.Model{Loading: 3})
	e.llm("llm", "servedModel: "+newFast, "")
	e.Up()
	assert.Positive(t, without().Failed, "there was an outage to bridge")
}

func TestYAMLExampleLooksUpAfterTheSwap(t *testing.T) {
	e := newEngine(t)
	require.NoError(t, os.CopyFS(e.Project, os.DirFS(filepath.Join(e.Root, "examples", "llm-target-yaml"))))
	e.Pulumi("stack", "init", "dev")
	for _, models := range [][2]string{{oldFast, oldHeavy}, {newFast, newHeavy}} {
		e.Pulumi("up", "--yes", "-c", "gatewayUrl="+e.Mcpd.Gateway.URL, "-c", "servedModel="+models[0])
		assert.Equal(t, enginetest.Exports(models[0], models[1]), e.Outputs("llm-target-dev"))
	}
}

func TestDemoLeavesNothingBehind(t *testing.T) {
	e, demo := newEngine(t), filepath.Join(t.TempDir(), "demo")
	out, err := exec.Command("go", "build", "-o", demo, "../dev/demo").CombinedOutput()
	require.NoError(t, err, "%s", out)
	home, temp := t.TempDir(), t.TempDir()
	cmd := exec.Command(demo)
	cmd.Dir, cmd.Env = e.Root, append(os.Environ(), "HOME="+home, "TMPDIR="+temp)
	out, err = cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), `fastModel : "glm-4.6-reap" => "deepseek-v4-flash"`)
	assert.Regexp(t, `services called both tiers: \d+ calls, 0 failed`, string(out))
	assert.NoDirExists(t, filepath.Join(home, ".pulumi"))
	assert.NoDirExists(t, filepath.Join(home, ".mcpctl"))
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestBadInputIsNamedBeforeAnyRequest(t *testing.T) {
	e := newEngine(t)
	e.llm("llm", `servedModel: m, verifyTimeout: 5, fast: {name: vllm-think, model: ""}, heavy: {model: "{servd}"}`, "")
	out := e.UpFails()
	for _, want := range []string{"verifyTimeout: expected a positive duration", "fast.model: expected", "heavy.model: expected", "heavy.name: expected"} {
		assert.Contains(t, out, want)
	}
	assert.Empty(t, e.Mcpd.Requests())

	e.llm("llm", "servedModel: m", "")
	e.Env["MCPD_URL"] = ""
	assert.Contains(t, e.UpFails(), "mcpd's address is not set")
}

func TestAMixedPairIsRecordedAndRepaired(t *testing.T) {
	e := deployed(t)
	e.Mcpd.Gateway.Serve()
	e.Mcpd.Gateway.Set("solo", mcpdtest.Model{})
	e.llm("llm", "servedModel: solo", "")
	out := e.UpFails()
	assert.Contains(t, out, `heavy: {model: "{served}"}`)
	assert.Contains(t, out, "The heavy tier is down")
	e.holds("solo", oldHeavy)

	e.Mcpd.Gateway.Set("solo", mcpdtest.Model{Loading: 8})
	e.llm("llm", `servedModel: solo, heavy: {model: "{served}"}`, "")
	assert.Contains(t, e.Up(), "waiting for ", "the progress line")
	e.holds("solo", "solo")
}

func TestDriftIsShownAndRepairedWithOneWrite(t *testing.T) {
	e := deployed(t)
	edit := func() {
		e.Mcpd.Edit(heavy, func(r *mcpdtest.Row) { r.Tier, r.Model = "fast", "edited" })
		e.Mcpd.ClearLog()
	}
	edit()
	assert.Contains(t, e.Fails("preview", "--expect-no-changes"), `now has tier "fast", model "edited"`)
	e.Up()
	assert.Equal(t, []string{"update vllm-think"}, e.RealWrites())

	edit()
	out := e.Pulumi("refresh", "--yes", "--skip-preview", "--diff")
	assert.Contains(t, out, `"glm-4.6-think" => "edited"`)
	assert.Regexp(t, `tier *: "fast"`, out)
	e.onlyRead()
	e.Up()
	assert.Equal(t, []string{"update vllm-think"}, e.RealWrites())
	e.holds(oldFast, oldHeavy)
}

func TestUnknownsInPreview(t *testing.T) {
	e := newEngine(t)
	// A new row's id is unknown in a preview, and so is whatever is picked from a list that holds it.
	later := func(value string) string { return fmt.Sprintf(`{"fn::select": [0, [%s, "${seed.ids.seed}"]]}`, value) }
	e.Program(`resources:
  seed: {type: 'mcpctl:index:LlmRow', properties: {name: seed, tier: heavy, model: %s}}
  later: {type: 'pulumi:providers:mcpctl', properties: {mcpdUrl: %s}}
  llm: {type: 'mcpctl:index:Llm', properties: {servedModel: %s}}
  whole:
    type: mcpctl:index:Llm
    properties: {servedModel: %[4]s, fast: {name: %s}, heavy: {name: b}}
  remote: {type: 'mcpctl:index:LlmRow', properties: {name: c, tier: fast, model: %[4]s}, options: {provider: "${later}"}}
outputs:
  derived: ${llm.heavy.model}
  named: ${whole.heavy.name}
  unnamed: ${whole.fast.name}
  literal: ${whole.heavy.model}
  tools: ${whole.heavy.can.tools}
`, oldHeavy, later(`"`+e.Mcpd.URL+`"`), later(newFast), oldFast, later("a"))
	out := e.Pulumi("preview")
	for _, want := range []string{`derived *: \[unknown\]`, `named *: "b"`, `unnamed *: \[unknown\]`, `literal *: "glm-4.6-think"`} {
		assert.Regexp(t, want, out)
	}
	e.onlyRead()
	e.Up()
	assert.Equal(t, map[string]string{"seed": oldHeavy, fast: newFast, heavy: newHeavy, "a": oldFast, "b": oldHeavy, "c": oldFast}, e.Mcpd.Models())
}

func TestTargetedSwapWhenTheModelIsAnotherResourcesOutput(t *testing.T) {
	e := newEngine(t)
	// The row "server" stands for whatever deploys the model.
	const program = `resources:
  server: {type: 'mcpctl:index:LlmRow', properties: {name: server, tier: fast, model: %s}}
  llm: {type: 'mcpctl:index:Llm', properties: {servedModel: "${server.model}"}}
`
	e.Program(program, oldFast)
	e.Up()
	e.Program(program, newFast)
	e.Up("--target", "**mcpctl:index:Llm::llm")
	assert.Equal(t, oldFast, e.Mcpd.Row(fast).Model, "a resource that is not targeted gives its old output")
	e.Up("--target", strings.Replace(llmURN, "Llm::llm", "LlmRow::server", 1), "--target-dependents")
	assert.Equal(t, map[string]string{"server": newFast, fast: newFast, heavy: newHeavy}, e.Mcpd.Models())
}
