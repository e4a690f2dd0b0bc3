package provider

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// oneGPU stops the old model, and has the new one load for this long.
func (s *stack) oneGPU(loads time.Duration) (ready time.Time) {
	ready = time.Now().Add(loads)
	for old, next := range map[string]string{oldFast: newFast, oldHeavy: newHeavy} {
		s.mcpd.Gateway.Set(old, mcpdtest.Model{Dead: true})
		s.mcpd.Gateway.Set(next, mcpdtest.Model{ReadyAt: ready})
	}
	return ready
}

func (s *stack) bothTiersAnswer() {
	s.t.Helper()
	call := s.consumer(0)
	assert.NoError(s.t, call(resolver.Fast))
	assert.NoError(s.t, call(resolver.Heavy))
}

func TestOnOneGPUBothTiersAnswerWithinFiveSecondsOfTheModel(t *testing.T) {
	for loads := time.Second; loads < 9*time.Minute; loads = loads*3/2 + 300*time.Millisecond {
		onFakeClock(t, func(t *testing.T, s *stack) {
			ready := s.oneGPU(loads)
			s.up(newProgram)
			assert.Less(t, time.Since(ready), 5*time.Second) // on the fake clock
			s.bothTiersAnswer()
		})
	}
}

func TestOnOneGPUAModelThatLoadsForTooLongStillEndsTheOutage(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		ready := s.oneGPU(20 * time.Minute)
		message := s.fails(newProgram, "did not answer within 10m", "The fast tier is down until the new model has loaded", "The heavy tier is down")
		assert.NotContains(t, message, "servedModel", "a backend that is starting is not a mistyped name")
		s.holds(newFast, newHeavy)
		assert.Equal(t, false, s.get("verified"))
		time.Sleep(time.Until(ready))
		s.bothTiersAnswer()
		s.up(newProgram)
		assert.Empty(t, s.mcpd.Writes())
		s.settled(newProgram)
	})
}

func TestARowThatIsDownMoves(t *testing.T) {
	t.Run("the new model has no thinking route", func(t *testing.T) {
		onFakeClock(t, func(t *testing.T, s *stack) {
			s.mcpd.Gateway.Serve()
			s.mcpd.Gateway.Set("solo", mcpdtest.Model{Delay: 3 * time.Second})
			message := s.fails(solo, `"solo-think" does not answer`, routeForMissingOne, "The heavy tier is down", "moved to the new model")
			assert.NotContains(t, message, "fast tier")
			s.holds("solo", oldHeavy)
			s.up(with(solo, props{"heavy": props{"model": "{served}"}}))
			s.holds("solo", "solo")
		})
	})
	t.Run("but not to a second typo that fails a moment later", func(t *testing.T) {
		onFakeClock(t, func(t *testing.T, s *stack) {
			s.mcpd.Gateway.Serve()
			s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Times: 1, Delay: 2 * time.Second})
			s.fails(newProgram, "The fast tier is down", "The heavy tier is down")
			assert.Empty(t, s.realWrites())
		})
	})
	t.Run("the old backend is down", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := newSyncStack(t)
			s.up(with(oldProgram, props{"url": "http://old.example"}))
			s.mcpd.Route("http://old.example", nil)
			s.mcpd.Gateway.Serve("solo")
			s.fails(with(solo, props{"url": "http://new.example"}), `url "http://new.example" (moved`)
			assert.Equal(t, []any{"http://new.example", "http://old.example"}, []any{s.mcpd.Row(fast).URL, s.mcpd.Row(heavy).URL})
			assert.Equal(t, []any{"http://old.example", "http://new.example", nil}, []any{s.get("url"), s.get("fast.url"), s.get("heavy.url")})
		})
	})
	t.Run("the row is renamed too", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := newSyncStack(t)
			s.up(oldProgram)
			s.mcpd.Gateway.Serve("solo")
			s.fails(with(solo, props{"fast": props{"name": "vllm-fast"}}), "moved to the new model")
			assert.Equal(t, map[string]string{"vllm-fast": "solo", fast: "solo", heavy: oldHeavy}, s.mcpd.Models())
			assert.Len(t, s.get("ids"), 3)
			s.up(with(solo, props{"fast": props{"name": "vllm-fast"}, "heavy": props{"model": "solo"}}))
			assert.Equal(t, map[string]string{"vllm-fast": "solo", heavy: "solo"}, s.mcpd.Models())
		})
	})
}

func TestATryThatProvesNothingMovesNoRow(t *testing.T) {
	for _, fault := range []mcpdtest.Fault{{Status: 429}, {Status: 401}, {Status: 504}, {Status: 529}, {Status: 503, Body: "no healthy upstream"}, {Drop: true}, {Hang: true}} {
		onFakeClock(t, func(t *testing.T, s *stack) {
			s.mcpd.Gateway.Set("solo", mcpdtest.Model{})
			fault.Op, fault.Row = mcpdtest.Infer, fast
			s.mcpd.Inject(fault)
			s.fails(solo, "This run changed no row")
			assert.Empty(t, s.realWrites())
		})
	}
}

func TestSomeoneElseWritesWhileTheProbeWaits(t *testing.T) {
	edit := func(change func(*mcpdtest.Row)) func(*mcpdtest.Server) {
		return func(server *mcpdtest.Server) { server.Edit(heavy, change) }
	}
	for name, c := range map[string]struct {
		meanwhile func(*mcpdtest.Server)
		fails     string
	}{
		"another model":          {edit(func(r *mcpdtest.Row) { r.Model = "theirs" }), `someone else gave it model "theirs"`},
		"a url that is unproved": {edit(func(r *mcpdtest.Row) { r.URL = wrongURL }), "someone else gave it url"},
		"another tier":           {edit(func(r *mcpdtest.Row) { r.Tier = "fast" }), "someone else gave it tier"},
		"a delete":               {func(server *mcpdtest.Server) { server.Remove(heavy) }, "someone else deleted it"},
		"a new row":              {func(server *mcpdtest.Server) { server.Put(mcpdtest.Row{Name: heavy, Model: "x"}) }, "made a row of that name"},
		"a description":          {edit(func(r *mcpdtest.Row) { r.Description = "theirs" }), ""},
		"the same swap":          {edit(func(r *mcpdtest.Row) { r.Model = newHeavy }), ""},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, s *stack) {
				s.mcpd.Gateway.Set(newFast, mcpdtest.Model{ReadyAt: time.Now().Add(time.Minute)})
				theirs := make(chan mcpdtest.Row, 1)
				time.AfterFunc(30*time.Second, func() { c.meanwhile(s.mcpd); theirs <- s.mcpd.Row(heavy) })
				if c.fails == "" {
					s.up(newProgram)
					s.holds(newFast, newHeavy)
					assert.Equal(t, (<-theirs).Description, s.mcpd.Row(heavy).Description)
					return
				}
				s.fails(newProgram, c.fails)
				assert.Empty(t, s.realWrites())
				assert.Equal(t, <-theirs, s.mcpd.Row(heavy))
				assert.Empty(t, s.trialRows())
			})
		})
	}
	t.Run("a url, within the moment", func(t *testing.T) {
		onFakeClock(t, func(t *testing.T, s *stack) {
			s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Times: 1, Do: func() { s.mcpd.Edit(heavy, func(r *mcpdtest.Row) { r.URL = wrongURL }) }})
			s.fails(newProgram, "someone else gave it url")
			assert.Equal(t, []string{wrongURL, oldHeavy}, []string{s.mcpd.Row(heavy).URL, s.mcpd.Row(heavy).Model})
		})
	})
}

func TestAGatewayThatIsStartingIsWaitedFor(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		program := with(newProgram, props{"gateway": props{"url": s.mcpd.Gateway.URL}})
		s.gatewayUpAt = time.Now().Add(15 * time.Minute)
		s.preview(program)
		assert.Contains(t, s.output(), "this preview could not check the models")
		s.fails(program, "connection refused", "raise verifyTimeout")
		assert.Empty(t, s.mcpd.Writes())
		s.up(program)
		assert.Contains(t, s.output(), "waiting for the gateway")
		assert.Less(t, time.Since(s.gatewayUpAt), 5*time.Second)
	})
}

func TestAHiddenAliasIsNotRefused(t *testing.T) {
	s := newStack(t)
	s.mcpd.Gateway.Set(newHeavy, mcpdtest.Model{Unlisted: true})
	s.up(with(newProgram, props{"gateway": props{"url": s.mcpd.Gateway.URL}}))
	s.holds(newFast, newHeavy)
}

func TestWhoAnsweredIsShown(t *testing.T) {
	s := newStack(t)
	s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Status: 200, Body: `{"model":"` + oldHeavy + `","choices":[{}]}`})
	s.up(oldProgram)
	assert.Equal(t, "answered: vllm-current on glm-4.6-reap (answered by glm-4.6-think), vllm-think on glm-4.6-think", s.told[0])
}

func TestARowThatCannotInferFailsAtOnce(t *testing.T) {
	s := newStack(t)
	s.mcpd.Put(mcpdtest.Row{Name: fast, Tier: "fast", Model: oldFast, Type: "gemini-cli"})
	adopting := with(newProgram, props{"adopt": true})
	s.fails(adopting, "vllm-current: mcpd runs no inference on a row of type gemini-cli", "verify: false")
	assert.Len(t, s.mcpd.Requests(), 1)
	s.up(with(adopting, props{"verify": false}))
	assert.Equal(t, s.mcpd.Writes(), s.realWrites(), "with no trial")
}

func TestATrialRowThatCannotBeDeletedIsReportedAndTriedAgain(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Delete, Status: 403})
		s.fails(newProgram, "cannot delete this trial row", "The rest of the update is done")
		s.holds(newFast, newHeavy)
		s.mcpd.Heal()
		require.NoError(t, s.read())
		s.up(newProgram)
		assert.Empty(t, s.trialRows())
	})
}

func TestOnOneGPUWithAGateway(t *testing.T) {
	t.Run("that is itself still loading, the rows move", func(t *testing.T) {
		onFakeClock(t, func(_ *testing.T, s *stack) {
			s.gatewayUpAt = s.oneGPU(time.Hour)
			s.fails(with(newProgram, props{"gateway": props{"url": s.mcpd.Gateway.URL}}), "The fast tier is down until the new model has loaded")
			s.holds(newFast, newHeavy)
		})
	})
	t.Run("that refuses the heavy model, the fast row moves", func(t *testing.T) {
		onFakeClock(t, func(t *testing.T, s *stack) {
			s.mcpd.Gateway.Serve("solo")
			s.fails(with(solo, props{"gateway": props{"url": s.mcpd.Gateway.URL}}), `does not serve "solo-think"`, "The heavy tier is down")
			s.holds("solo", oldHeavy)
			assert.Len(t, s.mcpd.Requests(mcpdtest.Create), 1, "a refused model gets no trial row")
		})
	})
}

func TestEveryFailureSaysWhichTiersAreDown(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		s.oneGPU(0)
		s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Update, Row: heavy, Status: 400})
		assert.Equal(t, 1, strings.Count(s.fails(newProgram, "The heavy tier is down"), "cannot update"))
		s.holds(newFast, oldHeavy)
		s.mcpd.Remove(fast)
		s.fails(props{"servedModel": "typo"}, "The fast tier is down: it has no row", "The heavy tier is down")
	})
}

func TestLookupTierFindsNoTrialRow(t *testing.T) {
	s := newStack(t)
	s.kill(oldProgram, mcpdtest.Fault{Op: mcpdtest.Infer})
	require.NotEmpty(t, s.trialRows())
	for _, tier := range []string{"fast", "heavy"} {
		result, err := s.invoke("lookupTier", props{"tier": tier})
		require.NoError(t, err)
		assert.False(t, result.flag("found"))
	}
	s.fails(with(oldProgram, props{"fast": props{"name": "zz-trial-mine"}}), "fast.name: expected a name that does not start with zz-trial-")
}

func TestARenameThatLeavesTheBackendBehindSaysSo(t *testing.T) {
	s := newStack(t)
	s.putForeignPair()
	renamed := props{"adopt": true, "servedModel": "typo", "fast": props{"name": "vllm-fast"}, "heavy": props{"model": oldHeavy}}
	s.up(with(oldProgram, props{"adopt": true}))
	s.preview(renamed)
	assert.Contains(t, s.output(), "vllm-fast will not have the [type url extraConfig] of the row that it replaces")
	s.fails(renamed, "leaves out the [type url extraConfig]")
}
