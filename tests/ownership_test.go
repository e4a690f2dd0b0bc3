package tests

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/internal/version"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestRenamingOrReplacingTheResource(t *testing.T) {
	e := deployed(t)
	rows := e.Mcpd.Rows()
	assert.Contains(t, e.UpFails("--replace", llmURN), "drop --replace")
	e.llm("llm", "servedModel: "+oldFast, "deleteBeforeReplace: true")
	assert.Contains(t, e.UpFails("--replace", llmURN), "drop --replace")
	e.llm("renamed", "servedModel: "+oldFast, "")
	assert.Contains(t, e.UpFails(), "aliases")
	assert.Contains(t, e.UpFails("--continue-on-error"), "the row is not deleted")
	e.llm("renamed", "servedModel: "+oldFast, "aliases: ['"+llmURN+"']")
	e.Up()

	// The wrong way on: the old resource is deleted after the new one has adopted its rows.
	e.llm("again", "adopt: true, servedModel: "+oldFast, "")
	assert.Contains(t, e.Up(), "left behind")
	e.llm("once-more", "adopt: true, servedModel: "+oldFast, "")
	e.Up()
	e.Pulumi("destroy", "--yes", "--skip-preview")
	assert.Empty(t, e.Mcpd.Writes())
	assert.Equal(t, rows, e.Mcpd.Rows())
}

func TestImport(t *testing.T) {
	for name, importRows := range map[string]func(engine){
		"by command": func(e engine) {
			e.Program("")
			code := e.Pulumi("import", "--yes", "--protect=false", "mcpctl:index:Llm", "llm", "vllm-current,vllm-think")
			assert.Contains(e.t, code, "servedModel: glm-4.6-reap")
			assert.NotContains(e.t, code, " model:", "or a change of servedModel would move nothing")
			assert.NotContains(e.t, code, "warning")
			e.onlyRead()
			e.llm("llm", "servedModel: "+oldFast, "")
		},
		"by option": func(e engine) { e.llm("llm", "servedModel: "+oldFast, "import: 'vllm-current,vllm-think'") },
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t)
			e.Mcpd.Put(mcpdtest.Row{Name: fast, Tier: "fast", Model: oldFast, Type: "vllm", URL: "http://gw.example", Description: "theirs"})
			e.Mcpd.Put(mcpdtest.Row{Name: heavy, Tier: "heavy", Model: oldHeavy, Type: "vllm", URL: "http://gw.example"})
			importRows(e)
			e.Up()
			assert.Empty(t, e.Mcpd.Writes())
			assert.Equal(t, true, e.Outputs("llm")["verified"])
			e.holds(oldFast, oldHeavy)
			e.settled()
		})
	}
}

func TestNoProviderSettingReplacesAnything(t *testing.T) {
	e := deployed(t)
	e.Mcpd.Grant("another-token", mcpdtest.View, mcpdtest.Edit, mcpdtest.Run)
	assert.NotContains(t, e.Up("-c", "mcpctl:token=another-token", "-c", "mcpctl:mcpdUrl="+e.Mcpd.URL+"/",
		"-c", "mcpctl:requestTimeout=5s", "-c", `mcpctl:preferFast=["a","b"]`, "-c", "mcpctl:preferHeavy=c,d"), "replace")
	assert.NotContains(t, e.State(), "another-token", "though it was not set as a secret")
	e.settled()

	e.llm("llm", "servedModel: "+oldFast, "version: "+version.Version)
	assert.NotContains(t, e.Up(), "replace")
	e.Program(`resources:
  mcpd: {type: 'pulumi:providers:mcpctl', properties: {requestTimeout: 9s, preferFast: [x]}}
  llm: {type: 'mcpctl:index:Llm', properties: {servedModel: %s}, options: {provider: "${mcpd}"}}
`, oldFast)
	assert.NotContains(t, e.Up(), "replace")
	e.onlyRead()
}

func TestRefreshKeepsTheStateWhenItCannotTell(t *testing.T) {
	e := deployed(t)
	ids := e.Outputs("llm")["ids"]
	refresh := []string{"refresh", "--yes", "--skip-preview"}
	e.Up("-c", "mcpctl:token="+e.Mcpd.Token)
	for want, fault := range map[string]mcpdtest.Fault{"HTTP 500": {Status: 500}, "HTTP 404": {Status: 404, Body: "<html>"}} {
		e.Mcpd.Inject(fault)
		assert.Contains(t, e.Fails(refresh...), want)
		e.Mcpd.Heal()
	}

	e.Mcpd.Grant(e.Mcpd.Token)
	e.Mcpd.Grant("rotated", mcpdtest.View, mcpdtest.Edit, mcpdtest.Run)
	e.Pulumi("config", "set", "--secret", "mcpctl:token", "rotated")
	assert.Contains(t, e.Fails(refresh...), "until a plain pulumi up")
	e.Up()

	e.Mcpd.Edit(fast, func(r *mcpdtest.Row) { r.Hidden = true })
	e.Mcpd.Put(mcpdtest.Row{Name: heavy, Tier: "heavy", Model: "theirs"})
	out := e.Pulumi(refresh...)
	assert.Contains(t, out, "hidden from this token")
	assert.Contains(t, out, "made again by someone else")
	assert.Equal(t, ids, e.Outputs("llm")["ids"])
}

// Each provider is a process of its own, and this one reaches mcpd at another address.
func TestRowsThatMoveToAResourceOfAnotherProviderAreNotDeleted(t *testing.T) {
	e := deployed(t)
	rows := e.Mcpd.Rows()
	forwarded := httptest.NewServer(e.Mcpd)
	defer forwarded.Close()
	const program = `resources:
  other: {type: 'pulumi:providers:mcpctl', properties: {mcpdUrl: '%s'}}
  renamed: {type: 'mcpctl:index:Llm', properties: {servedModel: %s, adopt: %t}, options: {provider: "${other}"}}
`
	e.Program(program, forwarded.URL, oldFast, false)
	e.UpFails("--continue-on-error")
	e.Program(program, forwarded.URL, oldFast, true)
	assert.Contains(t, e.Up(), "left behind")
	assert.Nil(t, e.Outputs("llm"))
	assert.Equal(t, rows, e.Mcpd.Rows())
}

func TestARenamedResourceWhoseStepIsSkippedDeletesNothing(t *testing.T) {
	e := deployed(t)
	rows := e.Mcpd.Rows()
	e.Program(`resources:
  first: {type: 'mcpctl:index:LlmRow', properties: {name: first, tier: fast, model: typo}}
  renamed: {type: 'mcpctl:index:Llm', properties: {servedModel: %s}, options: {dependsOn: ["${first}"]}}
`, oldFast)
	e.UpFails("--continue-on-error")
	assert.Equal(t, rows, e.Mcpd.Rows())
}

func TestDestroyThatRunsTheProgram(t *testing.T) {
	e := deployed(t)
	e.Pulumi("destroy", "--yes", "--run-program")
	assert.Empty(t, e.Mcpd.Rows())
}

func TestAnotherMcpdForOneRun(t *testing.T) {
	e, other := deployed(t), mcpdtest.New(t, oldFast, oldHeavy)
	e.Env["MCPD_URL"] = other.URL
	for _, out := range []string{e.UpFails(), e.Fails("destroy", "--yes", "--skip-preview")} {
		assert.Contains(t, out, "rows are at "+e.Mcpd.URL+", and "+other.URL+" has none")
	}
	assert.Empty(t, other.Writes())
	e.Env["MCPD_URL"] = e.Mcpd.URL
	e.settled()
}

func TestAnExpiredTokenFailsThePreview(t *testing.T) {
	e := deployed(t)
	e.Mcpd.Grant(e.Mcpd.Token)
	assert.Contains(t, e.Fails("preview", "--expect-no-changes"), "HTTP 401")
}

// The provider hears nothing of a resource whose dependency has failed, unless there was a preview.
func TestARenamedResourceIsKnownFromThePreview(t *testing.T) {
	e := deployed(t)
	rows := e.Mcpd.Rows()
	e.Program(`resources:
  server: {type: 'mcpctl:index:LlmRow', properties: {name: server, tier: fast, model: typo}}
  renamed: {type: 'mcpctl:index:Llm', properties: {servedModel: %s}, options: {dependsOn: ["${server}"]}}
`, oldFast)
	assert.Contains(t, e.Fails("up", "--yes", "--continue-on-error"), `the resource "renamed" of this program declares its name`,
		"the preview's claim, and not the failure's")
	assert.Equal(t, rows, e.Mcpd.Rows())
}

func TestARowThatLeavesOneResourceForALaterOneIsKept(t *testing.T) {
	e := deployed(t)
	id := e.Mcpd.Row(fast).ID
	e.Program(`resources:
  llm: {type: 'mcpctl:index:Llm', properties: {servedModel: %s, fast: {name: vllm-fast}}}
  old: {type: 'mcpctl:index:LlmRow', properties: {name: vllm-current, tier: fast, adopt: true, model: "${llm.fast.model}"}}
`, oldFast)
	e.Pulumi("up", "--yes")
	assert.Equal(t, id, e.Mcpd.Row(fast).ID)
	e.settled()
}

func TestRowsAreKeptWhenThePluginStartsThroughAScript(t *testing.T) {
	e := deployed(t)
	rows, plugin := e.Mcpd.Rows(), filepath.Join(e.PluginDir(), "pulumi-resource-mcpctl")
	require.NoError(t, os.Remove(plugin))
	require.NoError(t, os.WriteFile(plugin, []byte("#!/bin/sh\n'"+filepath.Join(e.Bin, filepath.Base(plugin))+"' \"$@\"\nexit $?\n"), 0o700))
	e.Program(`resources:
  other: {type: 'pulumi:providers:mcpctl', properties: {requestTimeout: 9s}}
  renamed: {type: 'mcpctl:index:Llm', properties: {servedModel: %s}, options: {provider: "${other}"}}
`, oldFast)
	assert.Contains(t, e.UpFails("--continue-on-error"), "the row is not deleted")
	assert.Equal(t, rows, e.Mcpd.Rows())
}

func TestATemporaryFolderThatCannotBeWrittenStopsOnlyADelete(t *testing.T) {
	e := deployed(t)
	plugin := filepath.Join(e.PluginDir(), "pulumi-resource-mcpctl")
	require.NoError(t, os.Remove(plugin))
	require.NoError(t, os.WriteFile(plugin, []byte("#!/bin/sh\nTMPDIR=/dev/null/tmp exec '"+filepath.Join(e.Bin, filepath.Base(plugin))+"' \"$@\"\n"), 0o700))
	e.llm("llm", "servedModel: "+newFast, "")
	e.Pulumi("up", "--yes")
	e.holds(newFast, newHeavy)
	assert.Contains(t, e.Fails("destroy", "--yes", "--skip-preview"), "Set TMPDIR")
	assert.Len(t, e.Mcpd.Rows(), 2)
}
