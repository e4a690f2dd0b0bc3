package swap

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpctl/pulumi-mcpctl/internal/ability"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

var allFive = ability.Levels{"chat": 1, "tools": 1, "json": 1, "context": 8500, "instant": 1}

func flawed(flaws ...mcpdtest.Flaw) mcpdtest.Model { return mcpdtest.Model{Flaws: flaws} }

func without(levels ability.Levels, name string) ability.Levels {
	levels = maps.Clone(levels)
	levels[name] = 0
	return levels
}

// could gives both rows these abilities in the state.
func (l *lab) could(levels ability.Levels) {
	l.goal.Rows[0].Could, l.goal.Rows[1].Could = levels, levels
}

// losses holds models that lack one ability each.
var losses = []struct {
	lost  string
	model mcpdtest.Model
}{
	{"tools", flawed(mcpdtest.RefusesTools)},
	{"tools", flawed(mcpdtest.CallsAsText)},
	{"chat", flawed(mcpdtest.RefusesSystem)},
	{"json", flawed(mcpdtest.IgnoresFormat)},
	{"context", mcpdtest.Model{Context: 4096}},
	{"context", mcpdtest.Model{Context: 4096, Flaws: []mcpdtest.Flaw{mcpdtest.CutsPrompts}}},
	{"instant", mcpdtest.Model{Thinking: true}},
}

func TestALossIsRefused(t *testing.T) {
	for _, c := range losses {
		for before, could := range map[string]ability.Levels{"the state": allFive, "the live row": nil} {
			inLab(t, c.lost+", compared with "+before, func(t *testing.T, l *lab) {
				l.could(could)
				l.set(c.model, "new-fast")
				off := map[bool]string{true: "0", false: "false"}[c.lost == "context"]
				l.fails(`fast: model "new-fast" lacks `+c.lost, "which the row had before", "Likely fix: ",
					fmt.Sprintf("to accept the loss, set needs: {%s: %s}", c.lost, off), "This run changed no row")
				l.holds("old-fast", "old-heavy")
				assert.Empty(t, l.Requests(mcpdtest.Update))

				l.goal.Rows[0].Needs = ability.Levels{c.lost: 0}
				assert.Equal(t, allFive, l.succeeds().Can[1])
			})
		}
	}
	inLab(t, "one error names every loss", func(_ *testing.T, l *lab) {
		l.could(allFive)
		l.goal.Rows[0].Needs, l.goal.Rows[0].Place = ability.Levels{"context": 20_000, "instant": 0}, "fast"
		l.set(flawed(mcpdtest.Garbles), "new-fast")
		l.set(mcpdtest.Model{Context: 100, Delay: 900 * time.Millisecond}, "new-heavy")
		l.fails("lacks chat", "!!!!", "lacks tools", "lacks json", `heavy: model "new-heavy" lacks context of 8500 tokens`,
			"set needs: {chat: false, tools: false, json: false, context: 20000, instant: false} under fast")
	})
	inLab(t, "a longer context that was proved before", func(_ *testing.T, l *lab) {
		l.could(ability.Levels{"context": 32_000})
		l.set(mcpdtest.Model{Context: 16_000}, "new-heavy")
		l.fails("lacks context of 32000 tokens")
	})
}

func TestWhatIsNoLoss(t *testing.T) {
	inLab(t, "thinking on the heavy tier", func(t *testing.T, l *lab) {
		l.could(allFive)
		l.set(mcpdtest.Model{Thinking: true}, "new-heavy")
		assert.Equal(t, []ability.Levels{allFive, without(allFive, "instant")}, l.succeeds().Can)
		assert.NotContains(t, l.output(), "lacks")
		assert.Contains(t, l.said, "fast can do: chat, tools, json, context of 8500 tokens, instant; heavy can do: chat, tools, json, context of 8500 tokens")
	})
	inLab(t, "what the state says the row lacked", func(t *testing.T, l *lab) {
		l.could(without(allFive, "tools"))
		l.set(flawed(mcpdtest.RefusesTools), "new-fast")
		assert.Equal(t, without(allFive, "tools"), l.succeeds().Can[0])
		assert.Contains(t, l.output(), `fast: model "new-fast" lacks tools, which the row was not known to have before`)
		assert.Zero(t, l.triesOf("fast"))
	})
	inLab(t, "what the live row lacks too, which is all that it is asked", func(t *testing.T, l *lab) {
		l.set(flawed(mcpdtest.RefusesTools), "new-fast", "old-fast")
		l.succeeds()
		asked := slices.DeleteFunc(l.Requests(mcpdtest.Infer), func(r mcpdtest.Request) bool { return r.Row != "fast" || r.Body["max_tokens"] == 1.0 })
		assert.Len(t, asked, ability.Tries)
		for _, r := range asked {
			assert.Contains(t, r.Body, "tools")
		}
	})
	inLab(t, "a check that is turned off is not made", func(t *testing.T, l *lab) {
		l.could(allFive)
		off := ability.Levels{"chat": 0, "tools": 0, "json": 0, "context": 0, "instant": 0}
		l.goal.Rows[0].Needs, l.goal.Rows[1].Needs = off, off
		assert.Equal(t, ability.Levels{"context": 0}, l.succeeds().Can[0])
		assert.Len(t, l.Requests(mcpdtest.Infer), 2)
	})
	inLab(t, "a thinker that runs out of tokens, unless the ability is required", func(t *testing.T, l *lab) {
		l.could(allFive)
		l.set(mcpdtest.Model{Thinking: true, Flaws: []mcpdtest.Flaw{mcpdtest.ThinksTooLong}}, "new-heavy")
		l.goal.Rows[1].Needs = ability.Levels{"tools": 1}
		l.fails("has not shown tools, which needs requires: the model ran out of tokens")
		l.goal.Rows[1].Needs = nil
		assert.NotContains(t, l.succeeds().Can[1], "tools")
		assert.Contains(t, l.output(), "heavy: the check of tools decided nothing")
	})
}

func TestNeedsHoldsANewRowToo(t *testing.T) {
	inLab(t, "", func(t *testing.T, l *lab) {
		l.Remove("fast")
		l.set(flawed(mcpdtest.IgnoresFormat), "new-fast")
		l.goal.Rows[0].Needs = ability.Levels{"json": 1}
		l.fails("lacks json, which needs requires")
		assert.Empty(t, l.Row("fast"))
		l.goal.Rows[0].Needs = nil
		l.succeeds()
	})
}

func TestTheChecksTakeAsLongAsTheSlowest(t *testing.T) {
	inLab(t, "on two GPUs", func(t *testing.T, l *lab) {
		l.could(allFive)
		l.set(mcpdtest.Model{Delay: 90 * time.Second}, "new-fast", "new-heavy")
		assert.Equal(t, []ability.Levels{allFive, allFive}, l.succeeds().Can)
		assert.Equal(t, 2*90*time.Second, time.Since(l.start), "the probe, and then all the checks at once")
		assert.Contains(t, l.said, "checking chat on fast (2m of 10m)")
	})
	inLab(t, "on one GPU the rows do not wait for them", func(t *testing.T, l *lab) {
		l.could(allFive)
		l.set(mcpdtest.Model{Dead: true}, "old-fast", "old-heavy")
		l.set(mcpdtest.Model{Delay: 90 * time.Second}, "new-fast", "new-heavy")
		l.at(95*time.Second, func() {
			assert.Equal(t, []string{"new-fast", "new-heavy"}, []string{l.Row("fast").Model, l.Row("heavy").Model})
		})
		l.succeeds()
	})
}

func TestARowThatIsDownMovesDespiteALoss(t *testing.T) {
	inLab(t, "", func(t *testing.T, l *lab) {
		l.could(allFive)
		l.set(mcpdtest.Model{Dead: true}, "old-fast", "old-heavy")
		l.set(flawed(mcpdtest.CallsAsText), "new-fast")
		assert.NotContains(t, l.fails("lacks tools", "moved to the new model"), "is down")
		l.holds("new-fast", "new-heavy")
		assert.Less(t, time.Since(l.start), 5*time.Second)
	})
}

// Up to two replies of any kind go wrong, at any point. A good model must pass, and one with a loss must not.
func TestStrayRepliesChangeNoVerdict(t *testing.T) {
	strays := []mcpdtest.Fault{
		{Status: http.StatusOK, Body: `{"choices":[{"message":{"content":"Hm."}}]}`}, {Status: http.StatusServiceUnavailable}, {Drop: true},
		{Status: http.StatusOK, Body: "data: {\"choices\":[{\"delta\":{\"content\":\"Hm.\"}}]}\n\ndata: [DONE]\n\n"},
		{Status: http.StatusInternalServerError, Body: `{"error":{"message":"Failed to parse input"}}`},
	}
	for seed := range uint64(150) {
		inLab(t, fmt.Sprint(seed), func(_ *testing.T, l *lab) {
			r := rand.New(rand.NewPCG(seed, 0))
			l.could(allFive)
			for _, i := range r.Perm(len(strays))[:1+r.IntN(2)] { // the same failure twice could rightly fail a probe
				stray := strays[i]
				stray.Op, stray.Skip, stray.Times = mcpdtest.Infer, 2+r.IntN(9), 1
				l.Inject(stray)
			}
			if c := losses[r.IntN(4)]; seed%2 == 1 { // a stray 200 would rightly pass the checks of context and instant
				l.set(c.model, "new-heavy")
				l.fails("lacks " + c.lost)
				l.holds("old-fast", "old-heavy")
			} else {
				l.succeeds()
			}
		})
	}
}

func TestABusyLiveRowIsAskedAgainWhatItCanDo(t *testing.T) {
	inLab(t, "four replies of 503", func(_ *testing.T, l *lab) {
		l.set(mcpdtest.Model{Flaws: []mcpdtest.Flaw{mcpdtest.RefusesTools}}, "new-fast")
		l.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Row: "fast", Times: 4, Status: http.StatusServiceUnavailable})
		l.fails("lacks tools, which the row had before")
		l.holds("old-fast", "old-heavy")
	})
}
