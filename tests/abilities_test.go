package tests

import (
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func flawed(flaw mcpdtest.Flaw) mcpdtest.Model { return mcpdtest.Model{Flaws: []mcpdtest.Flaw{flaw}} }

func canDoAll() map[string]any {
	return map[string]any{"chat": true, "tools": true, "json": true, "context": 8500.0, "instant": true}
}

// can is what the state says that a tier's model can do.
func (e engine) can(tier string) map[string]any {
	row, _ := e.Outputs("llm")[tier].(map[string]any)
	can, _ := row["can"].(map[string]any)
	return can
}

// lost lists the abilities that the output of an up refuses a row for.
func lost(out, row string) (abilities []string) {
	for _, found := range regexp.MustCompile(row+`\b.* lacks (\w+).*, which the row had before`).FindAllStringSubmatch(out, -1) {
		abilities = append(abilities, found[1])
	}
	slices.Sort(abilities)
	return slices.Compact(abilities)
}

func (e engine) stopOldModels() {
	e.Mcpd.Gateway.Set(oldFast, mcpdtest.Model{Dead: true})
	e.Mcpd.Gateway.Set(oldHeavy, mcpdtest.Model{Dead: true})
}

func TestASwapThatLosesAnAbilityIsRefusedAndFailsNoCall(t *testing.T) {
	for name, c := range map[string]struct {
		model            mcpdtest.Model
		lost             []string
		evidence, accept string
	}{
		"refuses tools":            {flawed(mcpdtest.RefusesTools), []string{"tools"}, "requires --enable-auto-tool-choice", "tools: false"},
		"writes its calls as text": {flawed(mcpdtest.CallsAsText), []string{"tools"}, "it wrote text: <tool_call>", "tools: false"},
		"refuses a system message": {flawed(mcpdtest.RefusesSystem), []string{"chat"}, "System role not supported", "chat: false"},
		"says only garbage":        {flawed(mcpdtest.Garbles), []string{"chat", "json", "tools"}, "it said: !!!!", "chat: false, tools: false, json: false"},
		"ignores response_format":  {flawed(mcpdtest.IgnoresFormat), []string{"json"}, "it said: An answer", "json: false"},
		"refuses a long prompt":    {mcpdtest.Model{Context: 4096}, []string{"context"}, "maximum context length is 4096", "context: 0"},
		"cuts a long prompt": {
			mcpdtest.Model{Context: 4096, Flaws: []mcpdtest.Flaw{mcpdtest.CutsPrompts}}, []string{"context"}, "cut the prompt to 4096", "context: 0",
		},
		"thinks": {mcpdtest.Model{Thinking: true}, []string{"instant"}, "it thought before it answered", "instant: false"},
	} {
		t.Run(name, func(t *testing.T) {
			e := deployed(t)
			e.Mcpd.Gateway.Set(newFast, c.model)
			done := e.NoCallFails()
			e.llm("llm", "servedModel: "+newFast, "")
			out := e.UpFails()
			done()
			assert.Equal(t, c.lost, lost(out, fast), out)
			assert.Empty(t, lost(out, heavy))
			assert.Contains(t, out, c.evidence)
			assert.Empty(t, e.RealWrites())
			e.holds(oldFast, oldHeavy)
			assert.Equal(t, canDoAll(), e.can("fast"))

			accept := "fast: {needs: {" + c.accept + "}}"
			assert.Contains(t, out, "to accept the loss, set needs: {"+c.accept+"} under fast")
			e.llm("llm", "servedModel: "+newFast+", "+accept, "")
			e.Up()
			assert.Equal(t, map[string]string{fast: newFast, heavy: newHeavy}, e.Mcpd.Models())
			assert.Positive(t, e.Consumers()().Failed, "the consumers do notice this loss")
		})
	}
}

func TestTheHeavyModelMayBeginToThink(t *testing.T) {
	e := deployed(t)
	e.Mcpd.Gateway.Set(newHeavy, mcpdtest.Model{Thinking: true})
	defer e.NoCallFails()()
	e.llm("llm", "servedModel: "+newFast, "")
	assert.NotContains(t, e.Up(), "warning")
	e.holds(newFast, newHeavy)
	assert.Equal(t, []any{true, false}, []any{e.can("fast")["instant"], e.can("heavy")["instant"]})
}

func TestOnOneGPUTheRowsMoveAndEachUpFailsForTheLoss(t *testing.T) {
	for name, settle := range map[string]func(engine){
		"until it is fixed":    func(e engine) { e.Mcpd.Gateway.Set(newHeavy, mcpdtest.Model{}) },
		"until it is accepted": func(e engine) { e.llm("llm", "servedModel: "+newFast+", heavy: {needs: {tools: false}}", "") },
	} {
		t.Run(name, func(t *testing.T) {
			e := deployed(t)
			e.stopOldModels()
			e.Mcpd.Gateway.Set(newHeavy, flawed(mcpdtest.RefusesTools))
			e.llm("llm", "servedModel: "+newFast, "")
			for range 2 {
				assert.Equal(t, []string{"tools"}, lost(e.UpFails(), heavy))
				e.holds(newFast, newHeavy)
				assert.Equal(t, canDoAll(), e.can("heavy"), "the next up is held to what the old model could do")
				assert.ErrorContains(t, e.Consumers()().FirstFailure, "tool call on the heavy tier", "the kinds of call before it succeed")
			}
			settle(e)
			e.Up()
			e.settled()
		})
	}
}

// The swap package tests a delay of 90 s, on a fake clock.
func TestASlowModelPassesAndFailsNoCall(t *testing.T) {
	e := deployed(t)
	e.Mcpd.Gateway.Set(newFast, mcpdtest.Model{Delay: time.Second})
	defer e.NoCallFails()()
	e.llm("llm", "servedModel: "+newFast, "")
	assert.NotContains(t, e.Up(), "warning")
	e.holds(newFast, newHeavy)
	assert.Equal(t, canDoAll(), e.can("fast"))
	e.Mcpd.Gateway.Set(newFast, mcpdtest.Model{}) // or the consumers' last calls would take 5 s
}

func TestOnOneGPUTheRowsDoNotWaitForTheChecks(t *testing.T) {
	e := deployed(t)
	e.stopOldModels()
	// Only the checks are streamed. None of those ends until both rows have moved.
	moved := sync.OnceValue(func() bool {
		return assert.Eventually(t, func() bool {
			return e.Mcpd.Row(fast).Model == newFast && e.Mcpd.Row(heavy).Model == newHeavy
		}, time.Minute, 10*time.Millisecond)
	})
	var held atomic.Bool
	for _, model := range []string{newFast, newHeavy} {
		e.Mcpd.Gateway.Set(model, mcpdtest.Model{BetweenChunks: func() { held.Store(moved()) }})
	}
	e.llm("llm", "servedModel: "+newFast, "")
	e.Up()
	assert.True(t, held.Load(), "a check was still running when the rows moved")
	assert.Equal(t, canDoAll(), e.can("fast"))
	e.Mcpd.Gateway.Serve(newFast, newHeavy)
	e.NoCallFails()()
}
