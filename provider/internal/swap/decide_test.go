package swap

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

var dead = mcpdtest.Model{Dead: true}

func refusal(status int, words string) mcpdtest.Fault {
	return mcpdtest.Fault{Op: mcpdtest.Infer, Status: status, Body: `{"error":{"message":"` + words + `"}}`}
}

func TestASwapThatGoesWell(t *testing.T) {
	inLab(t, "tries no live row", func(t *testing.T, l *lab) {
		l.set(l.loadsFor(time.Minute), "new-fast", "new-heavy")
		l.succeeds()
		assert.Zero(t, l.triesOf("fast")+l.triesOf("heavy"))
	})
	inLab(t, "on one slot whose models unload each other", func(_ *testing.T, l *lab) {
		var running, began atomic.Int64
		l.intercept = func(_, _ string) error {
			others, place := running.Add(1) > 1, began.Add(1)
			defer running.Add(-1)
			if time.Sleep(3 * time.Second); others || began.Load() > place {
				return &mcpd.Error{Kind: mcpd.Failed, Message: "failed to load"}
			}
			return nil
		}
		l.succeeds()
	})
	for _, loading := range []time.Duration{time.Millisecond, 3 * time.Second, 40 * time.Second} {
		inLab(t, fmt.Sprint("on one slot that loads in ", loading), func(_ *testing.T, l *lab) {
			l.Gateway.HoldOneModel(loading)
			l.succeeds()
		})
	}
}

func TestNoRowMovesOnOneBadReply(t *testing.T) {
	for _, blip := range []mcpdtest.Fault{refusal(500, "out of memory"), refusal(500, "Cannot connect to host"), refusal(404, "model not found"), refusal(401, "bad key")} {
		for name, newFast := range map[string]mcpdtest.Model{"never loads": dead, "answers": {}} {
			inLab(t, blip.Body+", and the new fast model "+name, func(t *testing.T, l *lab) {
				l.set(newFast, "new-fast")
				l.goal.Rows[1].Fields["model"] = "typo"
				blip.Row, blip.Times = "fast", 1
				l.Inject(blip)
				assert.NotContains(t, l.fails(`"typo" does not answer`, "This run changed no row"), "is down")
				l.holds("old-fast", "old-heavy")
			})
		}
		inLab(t, blip.Body+" from a trial", func(_ *testing.T, l *lab) {
			blip.Row, blip.Times = "", 1
			l.Inject(blip)
			l.succeeds()
		})
	}
}

func TestAFailureOfAnyKindWritesNoRow(t *testing.T) {
	for _, err := range []error{errors.New("a fault of our own"), &mcpd.Error{Kind: mcpd.BadReply, Message: "a login page"}, &mcpd.Error{Kind: mcpd.Failed, Message: "no memory"}} {
		inLab(t, err.Error(), func(_ *testing.T, l *lab) {
			l.intercept = func(_, model string) error { return map[string]error{"new-heavy": err}[model] }
			l.fails(err.Error())
			l.holds("old-fast", "old-heavy")
		})
	}
}

func TestOnOneGPUTheFastTierDoesNotWaitForTheHeavy(t *testing.T) {
	for name, old := range map[string]mcpdtest.Model{"stopped": dead, "broken": {Broken: "failed to load"}} {
		for loads := time.Duration(0); loads < 20*time.Second; loads += 1700 * time.Millisecond {
			for _, saysDown := range []time.Duration{0, 5 * time.Second} {
				if saysDown > 0 && name == "broken" {
					continue // LiteLLM takes that long only over a closed port
				}
				inLab(t, fmt.Sprint(name, " ", loads, " ", saysDown), func(t *testing.T, l *lab) {
					l.set(old, "old-fast", "old-heavy")
					l.set(l.loadsFor(loads), "new-fast")
					l.set(l.loadsFor(5*time.Minute), "new-heavy")
					l.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Row: "fast", Delay: saysDown})
					l.at(loads+saysDown+5*time.Second, func() {
						assert.Equal(t, []string{"new-fast", "old-heavy"}, []string{l.Row("fast").Model, l.Row("heavy").Model})
					})
					l.succeeds()
				})
			}
		}
	}
	inLab(t, "also when the old model stops late", func(t *testing.T, l *lab) {
		l.set(l.loadsFor(5*time.Minute), "new-heavy")
		l.at(time.Minute, func() { l.set(dead, "old-fast") })
		l.at(80*time.Second, func() { assert.Equal(t, "new-fast", l.Row("fast").Model) })
		l.succeeds()
	})
}

func TestAProofGetsOld(t *testing.T) {
	inLab(t, "the fast model runs out of memory while the heavy one loads", func(_ *testing.T, l *lab) {
		l.set(l.loadsFor(time.Minute), "new-heavy")
		l.at(30*time.Second, func() { l.set(mcpdtest.Model{Broken: "CUDA out of memory"}, "new-fast") })
		l.fails(`fast: model "new-fast" does not answer`, "out of memory", "This run changed no row")
		l.holds("old-fast", "old-heavy")
	})
	inLab(t, "but is asked for again only once", func(t *testing.T, l *lab) {
		l.set(mcpdtest.Model{Delay: 20 * time.Second}, "new-fast")
		l.set(mcpdtest.Model{Delay: 60 * time.Second}, "new-heavy")
		l.succeeds()
		assert.Less(t, time.Since(l.start), 4*time.Minute)
	})
}

func TestAnUnknownModel(t *testing.T) {
	for _, gateway := range []bool{false, true} {
		with := func(name string, test func(*testing.T, *lab)) {
			inLab(t, fmt.Sprint(name, ", gateway ", gateway), func(t *testing.T, l *lab) {
				if gateway {
					l.withGateway()
				}
				test(t, l)
			})
		}
		with("beside a good one, with the old model stopped", func(t *testing.T, l *lab) {
			l.Gateway.Serve("new-fast")
			l.at(5*time.Second, func() { assert.Equal(t, "new-fast", l.Row("fast").Model) })
			assert.NotContains(t, l.fails(`"new-heavy"`, "The heavy tier is down"), "fast tier")
			l.holds("new-fast", "old-heavy")
			assert.InDelta(t, 20, time.Since(l.start).Seconds(), 2)
		})
		with("while the gateway rolls out its routes", func(_ *testing.T, l *lab) {
			l.Gateway.Serve()
			l.set(dead, "old-fast", "old-heavy")
			l.at(6*time.Second, func() { l.Gateway.Serve("new-fast", "new-heavy") })
			l.succeeds()
		})
		with("with the old model up", func(t *testing.T, l *lab) {
			l.Gateway.Serve("old-fast", "old-heavy")
			l.fails(`"new-fast"`, `"new-heavy"`)
			assert.Equal(t, time.Second, time.Since(l.start))
			assert.Equal(t, gateway, len(l.Writes()) == 0)
		})
	}
}

func TestARowsLaterRequestsLeaveOutWhatItsBackendRefused(t *testing.T) {
	inLab(t, "", func(t *testing.T, l *lab) {
		l.set(mcpdtest.Model{Refuses: []string{"max_tokens", "disable_fallbacks"}}, "new-fast")
		l.set(l.loadsFor(time.Minute), "new-heavy")
		l.succeeds()
		refused := 0
		for _, r := range l.Requests(mcpdtest.Infer) {
			assert.True(t, r.Body["max_tokens"] != nil || r.Body["max_completion_tokens"] != nil, r)
			if r.Status == http.StatusBadRequest {
				refused++
			}
		}
		assert.Equal(t, 2, refused)
	})
}

func TestTrialRows(t *testing.T) {
	inLab(t, "are in no pool, and private if the row is", func(t *testing.T, l *lab) {
		l.Edit("heavy", func(r *mcpdtest.Row) { r.Visibility = "private" })
		l.intercept = func(name, model string) error {
			assert.Nil(t, l.Row(name).PoolName)
			assert.Equal(t, model == "new-heavy", l.Row(name).Visibility == "private")
			return nil
		}
		l.succeeds()
	})
	for name, other := range map[string]func(*Goal){"name": func(g *Goal) { g.By.URN = "theirs" }, "folder": func(g *Goal) { g.Folder = "theirs" }} {
		inLab(t, "outlast the up of a stack with another "+name, func(t *testing.T, l *lab) {
			l.set(l.loadsFor(time.Minute), "new-fast")
			theirs := l.goal
			theirs.Rows = []Want{{Name: "fast", Fields: mcpd.Fields{}}, {Name: "heavy", Fields: mcpd.Fields{}}}
			other(&theirs)
			l.at(30*time.Second, func() {
				_, err := l.apply(theirs)
				assert.NoError(t, err)
				assert.Len(t, l.Rows(), 4)
			})
			l.succeeds()
		})
		inLab(t, "are deleted by it once their run must have ended: "+name, func(t *testing.T, l *lab) {
			l.Inject(mcpdtest.Fault{Op: mcpdtest.Delete, Times: 2, Status: 403})
			_, err := l.apply(l.goal)
			assert.ErrorContains(t, err, "left behind")
			other(&l.goal)
			time.Sleep(2 * time.Hour)
			l.succeeds()
		})
	}
	for _, reading := range []mcpdtest.Reading{mcpdtest.Likely(), mcpdtest.Other()} {
		for _, status := range []int{403, 404} {
			inLab(t, fmt.Sprint("that the token may only create: ", reading.CreateStatus, " ", status), func(t *testing.T, l *lab) {
				reading.HiddenStatus = status
				l.SetReading(reading)
				hide := func() {
					for name := range l.Models() {
						l.Edit(name, func(r *mcpdtest.Row) { r.Hidden = strings.HasPrefix(name, mcpd.TrialPrefix) })
					}
				}
				l.Inject(mcpdtest.Fault{Do: hide})
				message := l.fails("view:llms, run:llms and edit:llms", "This run changed no row")
				assert.Len(t, l.Rows(), 4)
				for _, row := range l.Rows()[2:] {
					assert.Regexp(t, row.Name+": .*left behind", message)
				}
			})
		}
	}
}

func TestRowsThatTradeTiersOnOneGPU(t *testing.T) {
	trade := func(l *lab) {
		l.goal.Rows[0].Name, l.goal.Rows[1].Name = "heavy", "fast"
		l.Gateway.Serve("new-fast")
	}
	inLab(t, "move together", func(t *testing.T, l *lab) {
		trade(l)
		l.set(l.loadsFor(time.Minute), "new-heavy")
		l.at(30*time.Second, func() { assert.Equal(t, "heavy", l.Row("heavy").Tier) })
		_, err := l.apply(l.goal)
		assert.NoError(t, err)
		l.holds("new-heavy", "new-fast")
	})
	inLab(t, "or the error names the tier that has no row", func(_ *testing.T, l *lab) {
		trade(l)
		l.fails("The heavy tier is down: it has no row")
	})
}
