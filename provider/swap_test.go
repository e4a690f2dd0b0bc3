package provider

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// onFakeClock runs a test against a deployed stack, with the default timeouts.
func onFakeClock(t *testing.T, test func(*testing.T, *stack)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := newSyncStack(t)
		s.up(oldProgram)
		test(t, s)
	})
}

func TestASwapProvesEachRowOnATrialRow(t *testing.T) { onFakeClock(t, swapOnTrialRows) }

func swapOnTrialRows(t *testing.T, s *stack) {
	s.mcpd.SetReading(mcpdtest.Likely())
	assert.Equal(t, "vllm-current,vllm-think", s.id)
	assert.Equal(t, "openai", s.mcpd.Row(fast).Type)
	s.mcpd.Edit(heavy, func(r *mcpdtest.Row) {
		r.URL, r.PoolName, r.Description, r.ExtraConfig = "http://theirs.example", new("pool"), "theirs", props{"a": 1.0}
	})

	s.preview(newProgram)
	previewed := len(s.mcpd.Requests())
	s.up(newProgram)
	s.holds(newFast, newHeavy)
	assert.LessOrEqual(t, previewed+len(s.mcpd.Requests()), 20)
	var order []string
	for _, r := range s.mcpd.Requests() {
		order = append(order, string(r.Op))
		assert.Equal(t, r.Op != mcpdtest.Update && r.Row != "", isTrial(r.Row), r)
		if r.Op == mcpdtest.Create && r.Body["tier"] == "heavy" {
			assert.Regexp(t, `^zz-trial-[a-z0-9-]{1,24}$`, r.Row)
			r.Body["description"], _, _ = strings.Cut(r.Body["description"].(string), " Folder tag")
			assert.Equal(t, props{
				"name": r.Row, "tier": "heavy", "model": newHeavy, "type": "openai", "url": "http://theirs.example", "extraConfig": props{"a": 1.0},
				"description": "A trial copy of vllm-think, made by pulumi up to prove a change.", "_skipAuthCheck": true,
			}, r.Body)
		}
	}
	require.Len(t, order, 18)
	assert.Equal(t, []string{"update", "update", "delete", "delete", "list projects"}, order[13:])
	writes := s.mcpd.Requests(mcpdtest.Update)
	assert.Equal(t, props{"tier": "fast", "model": newFast}, writes[0].Body)
	assert.Equal(t, props{"tier": "heavy", "model": newHeavy}, writes[1].Body)
	for _, probe := range s.mcpd.Requests(mcpdtest.Infer) {
		assert.NotContains(t, probe.Body, "model")
	}
	assert.Equal(t, []string{
		"answered: vllm-current on deepseek-v4-flash, vllm-think on deepseek-v4-think",
		"vllm-current can do: chat, tools, json, context of 8500 tokens, instant; vllm-think can do: chat, tools, json, context of 8500 tokens, instant",
	}, s.told)
	assert.Equal(t, true, s.get("verified"))
	assert.Equal(t, props{fast: s.mcpd.Row(fast).ID, heavy: s.mcpd.Row(heavy).ID}, s.get("ids"))
	s.settled(newProgram)
	assert.Len(t, s.mcpd.Requests(), 1)

	require.NoError(t, s.destroy())
	assert.Empty(t, s.mcpd.Rows())
	assert.NoError(t, s.destroy(), "rows that are already gone")
}

func TestSecondWriteRefused(t *testing.T) {
	for _, status := range []int{400, 401, 403, 404, 409, 422, 500, 503} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			onFakeClock(t, func(_ *testing.T, s *stack) {
				s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Update, Row: heavy, Status: status, Body: `{"error":"no thanks"}`})
				s.fails(newProgram, "vllm-think: cannot update", fmt.Sprintf("HTTP %d: no thanks", status), "This run changed no row")
				s.holds(oldFast, oldHeavy)
				s.mcpd.Heal()
				s.up(newProgram)
				s.holds(newFast, newHeavy)
			})
		})
	}
}

func TestFailedCreateLeavesNothing(t *testing.T) {
	s := newStack(t)
	s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Create, Row: heavy, Times: 1, Status: 400})
	s.fails(oldProgram, "vllm-think: cannot create")
	assert.Empty(t, s.mcpd.Rows())
	s.fails(props{"servedModel": "glm-4.6-typo"}, "does not answer")
	assert.Empty(t, s.mcpd.Rows())
	assert.Empty(t, s.id)
}

func TestMistypedModel(t *testing.T) { synctest.Test(t, mistypedModel) }

func mistypedModel(t *testing.T) {
	s := newSyncStack(t)
	s.up(newProgram)
	typo := props{"servedModel": "deepseek-v4-flsh"}
	s.preview(with(typo, props{"gateway": props{"url": s.mcpd.Gateway.URL}}))
	assert.Contains(t, s.output(), `vllm-current: the gateway does not list "deepseek-v4-flsh"`)
	s.fails(with(typo, props{"gateway": props{"url": s.mcpd.Gateway.URL + "/v1/"}}),
		`does not serve "deepseek-v4-flsh"`, "It serves: deepseek-v4-flash, deepseek-v4-think,", "This run changed no row")
	assert.Empty(t, s.mcpd.Writes())

	for _, flavor := range []mcpdtest.Flavor{mcpdtest.LiteLLM, mcpdtest.VLLM, mcpdtest.Ollama, mcpdtest.LlamaCpp} {
		s.mcpd.Gateway.Imitate(flavor)
		s.fails(typo, `vllm-current: model "deepseek-v4-flsh" does not answer`, "Set servedModel")
		tries := slices.DeleteFunc(s.mcpd.Requests(mcpdtest.Infer), func(r mcpdtest.Request) bool { return !isTrial(r.Row) })
		assert.Len(t, tries, 2, "an unknown model gets a second try, and no more")
		assert.Empty(t, s.realWrites())
		s.holds(newFast, newHeavy)
	}
	s.settled(newProgram)
}

func TestGatewayThatCannotBeAskedStopsTheSwap(t *testing.T) {
	s := newStack(t)
	s.mcpd.Gateway.RequireKey("the-backend-key")
	message := s.fails(with(oldProgram, props{"gateway": props{"url": s.mcpd.Gateway.URL, "apiKey": "a-wrong-key"}}), "HTTP 401", "gateway.apiKey")
	assert.NotContains(t, message+s.inClear(), "a-wrong-key")
	assert.Empty(t, s.mcpd.Writes())
}

func TestRowThatNeedsNoWriteIsVerifiedToo(t *testing.T) { onFakeClock(t, deadRowThatNeedsNoWrite) }

func deadRowThatNeedsNoWrite(t *testing.T, s *stack) {
	s.mcpd.Gateway.Set("glm-4.6-air", mcpdtest.Model{})
	s.mcpd.Gateway.Set(oldHeavy, mcpdtest.Model{Dead: true})
	s.fails(props{"servedModel": "glm-4.6-air", "gateway": props{"url": s.mcpd.Gateway.URL}},
		`vllm-think: model "glm-4.6-think" did not answer within 10m`, "The heavy tier is down")
	assert.Empty(t, s.realWrites())
	s.holds(oldFast, oldHeavy)

	require.NoError(t, s.read())
	s.fails(oldProgram, "vllm-think") // going back is no success while the row is known to be dead
}

func TestSlowModels(t *testing.T) {
	t.Run("loading", func(t *testing.T) {
		onFakeClock(t, func(t *testing.T, s *stack) {
			s.mcpd.Gateway.Set(newFast, mcpdtest.Model{Loading: 40})
			s.up(newProgram)
			assert.Contains(t, s.printed, "waiting for vllm-current (1m5s of 10m)")
		})
	})
	t.Run("thinking, both at once", func(t *testing.T) {
		onFakeClock(t, func(t *testing.T, s *stack) {
			for _, model := range []string{newFast, newHeavy} {
				s.mcpd.Gateway.Set(model, mcpdtest.Model{Thinking: model == newHeavy, Delay: 90 * time.Second})
			}
			start := time.Now()
			s.up(newProgram)
			assert.Equal(t, 2*90*time.Second, time.Since(start), "the probes, and then the checks")
			assert.Contains(t, s.output(), "waiting for both rows")
		})
	})
	for name, model := range map[string]mcpdtest.Model{"never loads": {Loading: 1e6}, "never answers": {Delay: time.Hour}} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(_ *testing.T, s *stack) {
				s.mcpd.Gateway.Set(newHeavy, model)
				s.fails(with(newProgram, props{"verifyTimeout": "2m"}), "did not answer within 2m", "raise verifyTimeout")
				s.holds(oldFast, oldHeavy)
			})
		})
	}
	t.Run("a long name fits the line", func(t *testing.T) {
		onFakeClock(t, func(t *testing.T, s *stack) {
			s.mcpd.Gateway.Set(newFast, mcpdtest.Model{Loading: 40})
			s.up(with(newProgram, props{"fast": props{"name": strings.Repeat("long", 50)}, "verifyTimeout": "1h30m15s"}))
			assert.Contains(t, s.printed, "waiting for longlonglonglonglonglong… (1m5s of 1h30m15s)")
		})
	})
	t.Run("an unknown model does not wait for a loading one", func(t *testing.T) {
		onFakeClock(t, func(t *testing.T, s *stack) {
			s.mcpd.Gateway.Set("solo", mcpdtest.Model{Loading: 1e6})
			start := time.Now()
			assert.NotContains(t, s.fails(props{"servedModel": "solo"}, "solo-think"), "Loading")
			assert.Equal(t, time.Second, time.Since(start))
			s.holds(oldFast, oldHeavy)
		})
	})
}

func TestMcpdLostDuringAWrite(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, s *stack) {
		s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Update, Apply: true, Drop: true, Times: 1, Do: func() { s.mcpd.Inject(mcpdtest.Fault{Drop: true}) }})
		s.fails(newProgram, `vllm-current: not known: either its earlier model "glm-4.6-reap" or the new model "deepseek-v4-flash"`)
		s.mcpd.Heal()
		s.up(oldProgram)
		s.holds(oldFast, oldHeavy)
		assert.Empty(t, s.trialRows())
	})
}

func TestCancelledDuringTheProbe(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		s.mcpd.Gateway.Serve(oldFast, newFast) // a row that is down moves to a model that is starting only after a failure
		s.mcpd.Gateway.Set(newHeavy, mcpdtest.Model{Delay: time.Hour})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		assert.ErrorContains(t, s.try(ctx, newProgram), "customTimeouts")
		assert.Empty(t, s.realWrites())
		assert.Empty(t, s.trialRows())
		s.holds(oldFast, oldHeavy)
	})
}

func TestCancelledWriteCannotLandAfterItsUndo(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		ctx, cancel := context.WithCancel(t.Context())
		s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Update, Row: heavy, Times: 1, Do: cancel, Delay: time.Second})
		assert.ErrorContains(t, s.try(ctx, with(newProgram, props{"verify": false})), "interrupted")
		time.Sleep(time.Minute)
		s.holds(oldFast, oldHeavy)
	})
}

func TestWriteAppliedButItsReplyLost(t *testing.T) {
	for name, fault := range map[string]mcpdtest.Fault{
		"504": {Status: 504}, "500": {Status: 500}, "dropped": {Drop: true}, "hung": {Hang: true}, "garbled": {Status: 200, Body: "<html>"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSyncStack(t)
				for _, op := range []mcpdtest.Op{mcpdtest.Create, mcpdtest.Update, mcpdtest.Delete} {
					fault.Op, fault.Apply = op, true
					s.mcpd.Inject(fault)
				}
				s.up(oldProgram)
				assert.Equal(t, []string{"create vllm-current", "create vllm-think"}, s.realWrites())
				assert.Equal(t, props{fast: s.mcpd.Row(fast).ID, heavy: s.mcpd.Row(heavy).ID}, s.get("ids"))
				s.up(newProgram)
				assert.Len(t, s.mcpd.Writes(), 6)
				s.holds(newFast, newHeavy)
				require.NoError(t, s.destroy())
				assert.Empty(t, s.mcpd.Rows())
			})
		})
	}
}

func TestTransientFaultsAreRetried(t *testing.T) {
	for name, fault := range map[string]mcpdtest.Fault{
		"429": {Status: 429, Header: http.Header{"Retry-After": {"55"}}}, "502": {Status: 502}, "reset": {Drop: true}, "hung": {Hang: true},
	} {
		for _, op := range []mcpdtest.Op{mcpdtest.List, mcpdtest.Create, mcpdtest.Update, mcpdtest.Delete} {
			t.Run(name+" on "+string(op), func(t *testing.T) {
				onFakeClock(t, func(t *testing.T, s *stack) {
					fault.Op, fault.Times = op, 1
					s.mcpd.Inject(fault)
					s.up(with(newProgram, props{"fast": props{"name": "vllm-fast"}}))
					assert.Equal(t, map[string]string{"vllm-fast": newFast, heavy: newHeavy}, s.mcpd.Models())
					assert.Contains(t, s.inClear(), `"retries":1`)
					if op == mcpdtest.Create && name != "429" {
						first := s.mcpd.Requests(mcpdtest.Create)[0].Row
						same := slices.DeleteFunc(s.mcpd.Requests(), func(r mcpdtest.Request) bool { return r.Row != first })
						assert.Equal(t, mcpdtest.Get, same[1].Op, "a create is repeated only after a read")
					}
				})
			})
		}
	}
}

func TestMcpdRestartsDuringASwap(t *testing.T) {
	s := newStack(t)
	s.up(oldProgram)
	restarted := make(chan error, 1)
	s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Update, Row: heavy, Times: 1, Hang: true, Do: func() {
		go func() { restarted <- s.mcpd.Restart() }()
	}})
	s.up(newProgram)
	require.NoError(t, <-restarted)
	s.holds(newFast, newHeavy)
}

func TestTokenThatMayEditButNotRun(t *testing.T) {
	s := newStack(t)
	s.up(oldProgram)
	s.mcpd.Grant(s.mcpd.Token, mcpdtest.View, mcpdtest.Edit)
	s.fails(newProgram, "run:llms", "verify: false")
	assert.Empty(t, s.realWrites())
	s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Create, Status: 403})
	s.fails(newProgram, "cannot create a trial row", "permission to create and delete rows", "verify: false")
	assert.Empty(t, s.realWrites())

	s.up(with(newProgram, props{"verify": false}))
	assert.Equal(t, false, s.get("verified"))
	s.settled(with(newProgram, props{"verify": false}))
}

func TestBackendRefusesTheKey(t *testing.T) {
	s := newStack(t)
	program := with(oldProgram, props{"apiKeyRef": keyRef, "type": "openai"})
	s.mcpd.Gateway.RequireKey("another-key")
	messages := s.fails(program, "HTTP 422: Auth check failed", "skipAuthCheck: true") +
		s.fails(with(program, props{"skipAuthCheck": true}), "HTTP 401: Authentication Error", "check apiKeyRef")
	assert.NotContains(t, messages+s.inClear(), "the-backend-key", "the gateway echoes a key that we never saw")
	s.up(with(program, props{"skipAuthCheck": true, "verify": false, "url": "http://gw.example"}))
	s.fails(with(program, props{"verify": false}), "HTTP 422") // in whichever form mcpd takes the clearing of url
}

func TestProbeErrorsWhateverTheirShape(t *testing.T) {
	for want, fault := range map[string]mcpdtest.Fault{
		"Set servedModel": {Status: 502, Body: `{"error":"adapter: 400 Invalid model name passed in model=x"}`},
		"run:llms":        {Status: 403, Body: `{"error":{"message":"Forbidden"}}`},
		"Add credit":      {Status: 429, Body: `{"error":{"message":"You exceeded your current quota"}}`},
		"look at its log": {Status: 500, Body: `{"error":{"message":"CUDA out of memory"}}`},
		"check apiKeyRef": {Status: 500, Body: `{"error":"Failed to resolve API key"}`},
	} {
		onFakeClock(t, func(t *testing.T, s *stack) {
			fault.Op = mcpdtest.Infer
			s.mcpd.Inject(fault)
			start := time.Now()
			s.fails(newProgram, want)
			assert.LessOrEqual(t, time.Since(start), 20*time.Second, "it does not wait as for a model that loads")
		})
	}
}

func TestFieldThatMcpdIgnores(t *testing.T) {
	s := newStack(t)
	s.up(oldProgram)
	s.mcpd.SetReading(mcpdtest.Likely())
	s.fails(with(newProgram, props{"type": "vllm"}), "did not store [type]", "Give the row a new name", "This run changed no row")
	assert.Empty(t, s.realWrites(), "the trial row shows it first")
	s.fails(with(newProgram, props{"type": "vllm", "verify": false}), "did not store [type]", "This run changed no row")
	s.holds(oldFast, oldHeavy)

	s.mcpd.SetReading(mcpdtest.Other())
	s.up(with(newProgram, props{"type": "vllm"}))
	assert.Equal(t, "vllm", s.mcpd.Row(heavy).Type)
}

func TestFiftyRowsUnderTheRateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := newSyncStack(t)
		first.mcpd.LimitRate(100, time.Minute)
		stacks := make([]*stack, 50)
		for i := range stacks {
			stacks[i] = &stack{t: t, mcpd: first.mcpd, urn: rowURN + resource.URN(fmt.Sprint(i))}
		}
		for _, model := range []string{oldHeavy, newHeavy} {
			provider, turns := first.provider(), make(chan struct{}, 8)
			start := time.Now()
			var running sync.WaitGroup
			for i, s := range stacks {
				running.Go(func() {
					turns <- struct{}{}
					_, err := s.run(t.Context(), provider, props{"name": fmt.Sprint("row-", i), "tier": "heavy", "model": model}, false)
					assert.NoError(t, err)
					<-turns
				})
			}
			running.Wait()
			assert.Equal(t, model, first.mcpd.Row("row-49").Model)
			// One list serves all. After each wait for the limit, the eight rows under way read again.
			lists := slices.DeleteFunc(first.mcpd.Requests(mcpdtest.List), func(r mcpdtest.Request) bool { return r.Status != http.StatusOK })
			assert.LessOrEqual(t, len(lists), 1+9*int(time.Since(start).Round(time.Minute).Minutes()))
			assert.Condition(t, func() bool {
				for _, r := range first.mcpd.Requests() {
					if r.Status == http.StatusTooManyRequests {
						return true
					}
				}
				return false
			}, "the limit was reached")
		}
	})
}
