package tests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// checkFails runs check --all, which must exit with 1.
func (e engine) checkFails() string {
	e.t.Helper()
	cmd := e.Command(e.t.Context(), "mcpctl-tiers", "check", "--all")
	out, _ := cmd.CombinedOutput()
	require.Equal(e.t, 1, cmd.ProcessState.ExitCode(), "%s", out)
	return string(out)
}

func TestARenamedRowStaysForItsProjectAndItsAgent(t *testing.T) {
	e := deployed(t)
	e.Mcpd.PutProject(mcpdtest.Project{Name: "web", LlmProvider: fast})
	e.Mcpd.Edit(heavy, func(r *mcpdtest.Row) { r.InUse = true })
	done := e.NoPinnedCallFails("web", e.Mcpd.Row(heavy).ID)
	defer e.NoCallFails()()

	e.llm("llm", "servedModel: "+newFast+", fast: {name: vllm-fast}, heavy: {name: vllm-thinking}", "")
	assert.Contains(t, e.Pulumi("preview"), `vllm-current will not be deleted while it is the llmProvider of the project "web"`)
	out := e.UpFails()
	assert.Contains(t, out, `vllm-current: the row is not deleted, because it is the llmProvider of the project "web"`)
	assert.Contains(t, out, "mcpd does not delete a row that an agent uses")
	assert.Equal(t, map[string]string{fast: newFast, "vllm-fast": newFast, heavy: newHeavy, "vllm-thinking": newHeavy}, e.Mcpd.Models())
	e.Mcpd.Gateway.Serve(newFast, newHeavy)
	e.Run("mcpctl-tiers", "check", "--all")
	done()

	e.Mcpd.PutProject(mcpdtest.Project{Name: "web", LlmProvider: "vllm-fast"})
	e.Mcpd.Edit(heavy, func(r *mcpdtest.Row) { r.InUse = false })
	e.Up()
	assert.Equal(t, map[string]string{"vllm-fast": newFast, "vllm-thinking": newHeavy}, e.Mcpd.Models())
	e.settled()
}

func TestDestroyKeepsARowThatAProjectNames(t *testing.T) {
	e := deployed(t)
	e.Mcpd.PutProject(mcpdtest.Project{Name: "<{%web%}>", LlmProvider: heavy})
	assert.Contains(t, e.Fails("destroy", "--yes", "--skip-preview", "--color=always"), `it is the llmProvider of the project "<{\x25web%}>"`)
	assert.Contains(t, e.Mcpd.Models(), heavy)
	e.Mcpd.RemoveProject("<{%web%}>")
	e.Pulumi("destroy", "--yes", "--skip-preview")
	assert.Empty(t, e.Mcpd.Rows())
}

func TestAnAbandonedRowThatWinsTheTierFailsTheNextSwap(t *testing.T) {
	e := deployed(t)
	const renamed = "adopt: true, heavy: {name: vllm-thinking}, servedModel: "
	e.llm("llm", renamed+oldFast, "")
	assert.Contains(t, e.Up(), "services resolve the heavy tier to vllm-think")

	e.Mcpd.Gateway.Serve(newFast, newHeavy)
	e.llm("llm", renamed+newFast, "")
	assert.Contains(t, e.UpFails(), "vllm-think: the heavy tier is down, because services resolve it to this row")
	assert.Contains(t, e.UpFails(), "Move vllm-think to a model that answers, or delete it", "and so does each later up")
	e.Mcpd.Remove(heavy)
	e.Up()
	assert.Equal(t, map[string]string{fast: newFast, "vllm-thinking": newHeavy}, e.Mcpd.Models())
}

func TestAnLlmRowThatWinsTheTierMustAnswerOrFollow(t *testing.T) {
	e := newEngine(t)
	const program = `resources:
  llm: {type: 'mcpctl:index:Llm', properties: {servedModel: %s}}
  winner: {type: 'mcpctl:index:LlmRow', properties: {name: vllm-fast, tier: fast, model: "%s"}, options: {dependsOn: ["${llm}"]}}
`
	e.Program(program, oldFast, oldFast)
	e.Up()
	e.Mcpd.Gateway.Serve(newFast, newHeavy)
	e.Program(program, newFast, oldFast)
	assert.Contains(t, e.Fails("up", "--yes"), "vllm-fast: the fast tier is down")
	e.Program(program, newFast, "${llm.fast.model}")
	e.Pulumi("up", "--yes")
	e.Run("mcpctl-tiers", "check", "--all")
}

func TestASwapNamesWhatStaysOnTheOutgoingModel(t *testing.T) {
	e := deployed(t)
	e.Mcpd.SetReading(mcpdtest.Likely()) // an mcpd that ignores llmModel does no harm
	e.Mcpd.PutProject(mcpdtest.Project{Name: "<{%fg 1%}>%s", LlmModel: oldFast})
	e.Mcpd.Put(mcpdtest.Row{Name: "third", Tier: "heavy", Model: oldHeavy})
	e.llm("llm", "servedModel: "+newFast, "")
	for _, args := range [][]string{{"preview"}, {"up", "--yes", "--skip-preview"}} {
		e.Mcpd.ClearLog()
		out := e.Pulumi(args...)
		assert.Contains(t, out, `the outgoing model "glm-4.6-reap" is still the llmModel of the project "<{\x25fg 1%}>%s"`)
		assert.Contains(t, out, `the outgoing model "glm-4.6-think" is still the model of the row "third"`)
		assert.Len(t, e.Mcpd.Requests(mcpdtest.ListProjects), 1)
	}
	e.Mcpd.Gateway.Serve(newFast, newHeavy)
	out := e.checkFails()
	assert.Contains(t, out, "That model is the llmModel of the project")
	assert.Contains(t, out, `third (model "glm-4.6-think") does not answer`)
}

func TestTheGatewaysThinkingRouteIsSuggested(t *testing.T) {
	e := newEngine(t)
	e.Mcpd.Gateway.Serve("kimi-k2.5", "kimi-k2.5-thinking", "deepseek-v4-pro", "deepseek-v4-pro-think", newHeavy)
	gateway := ", gateway: {url: '" + e.Mcpd.Gateway.URL + "'}"
	e.llm("llm", "servedModel: kimi-k2.5"+gateway, "")
	assert.Contains(t, e.UpFails(), `set heavy: {model: "{served}-thinking"}`)
	e.llm("llm", "servedModel: deepseek-v4-pro"+gateway, "")
	assert.Contains(t, e.Up(), `The gateway lists "deepseek-v4-pro-think"`)
	e.holds("deepseek-v4-pro", newHeavy)
}

func TestRevertingToAProgramWithNoURLSaysToSetIt(t *testing.T) {
	e := newEngine(t)
	const withKey = "servedModel: " + oldFast + ", apiKeyRef: {name: litellm-key, key: API_KEY}"
	e.llm("llm", withKey+", url: 'http://litellm.example'", "")
	e.Up()
	e.llm("llm", withKey, "")
	assert.Contains(t, e.UpFails(), `url has left the program, and the row has a key. Set url again: the row has url "http://litellm.example"`)
	assert.Equal(t, "http://litellm.example", e.Mcpd.Row(fast).URL)
}
