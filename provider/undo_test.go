package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

var solo = props{"servedModel": "solo"} // a model with no thinking route

func TestUndoNeverTradesALiveRowForADeadOne(t *testing.T) {
	t.Run("the old model is stopped", func(t *testing.T) {
		s := newStack(t)
		s.up(oldProgram)
		s.mcpd.Gateway.Serve("solo")
		s.fails(solo, `"solo-think" does not answer`, routeForMissingOne, "The rows are mixed", "kept on the new model")
		s.holds("solo", oldHeavy)
		assert.Equal(t, false, s.get("verified"))
		s.up(with(solo, props{"heavy": props{"model": "{served}"}}))
		s.holds("solo", "solo")
	})
	t.Run("the old model still answers", func(t *testing.T) {
		s := newStack(t)
		s.up(oldProgram)
		s.mcpd.Gateway.Set("solo", mcpdtest.Model{})
		s.fails(solo, "mcpd is as it was")
		s.holds(oldFast, oldHeavy)
	})
	t.Run("the old backend is down", func(t *testing.T) {
		s := newStack(t)
		s.up(with(oldProgram, props{"url": "http://old.example"}))
		s.mcpd.Route("http://old.example", nil)
		s.mcpd.Gateway.Serve("solo")
		s.fails(with(solo, props{"url": "http://new.example"}), `url "http://new.example" (kept`)
		assert.Equal(t, []any{"http://new.example", "http://old.example"}, []any{s.mcpd.Row(fast).URL, s.mcpd.Row(heavy).URL})
		assert.Equal(t, []any{"http://old.example", "http://new.example", nil}, []any{s.get("url"), s.get("fast.url"), s.get("heavy.url")})
	})
	t.Run("the row is renamed too", func(t *testing.T) {
		s := newStack(t)
		s.up(oldProgram)
		s.mcpd.Gateway.Serve("solo")
		s.fails(with(solo, props{"fast": props{"name": "vllm-fast"}}), "kept on the new model")
		assert.Equal(t, map[string]string{"vllm-fast": "solo", fast: oldFast, heavy: oldHeavy}, s.mcpd.Models())
		assert.Len(t, s.get("ids"), 3)
		s.up(with(solo, props{"fast": props{"name": "vllm-fast"}, "heavy": props{"model": "solo"}}))
		assert.Equal(t, map[string]string{"vllm-fast": "solo", heavy: "solo"}, s.mcpd.Models())
	})
}

func TestUndoFailsToo(t *testing.T) {
	for name, program := range map[string]props{"forward": newProgram, "back": oldProgram} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			s.up(oldProgram)
			s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Update, Skip: 1, Status: 500})
			s.fails(with(newProgram, props{"fast": props{"description": "new"}}), "vllm-current: the undo failed", "The rows are mixed",
				`vllm-current: tier "fast", model "deepseek-v4-flash", description "new"`, `vllm-think: tier "heavy", model "glm-4.6-think"`)
			s.holds(newFast, oldHeavy)
			s.mcpd.Heal()
			s.up(program)
			assert.Equal(t, program["servedModel"], s.mcpd.Row(fast).Model)
			assert.Empty(t, s.mcpd.Row(fast).Description)
			s.settled(program)
		})
	}
}

func TestFailedCreateThatCannotBeUndoneOwnsWhatItMade(t *testing.T) {
	s := newStack(t)
	s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Create, Row: heavy, Status: 400})
	s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Delete, Status: 403})
	s.fails(oldProgram, "the undo failed", "vllm-think: no row")
	assert.Equal(t, props{fast: s.mcpd.Row(fast).ID}, s.get("ids"))
	s.holds(oldFast, "")
	s.mcpd.Heal()
	s.up(oldProgram)
	assert.Equal(t, []string{"create vllm-think"}, s.mcpd.Writes())
}

func TestGoingBackClearsOnlyWhatAFailureLeftWritten(t *testing.T) {
	s := newStack(t)
	before := s.putForeignPair()
	adopting := with(oldProgram, props{"adopt": true})
	s.up(adopting)
	s.mcpd.Gateway.Set(oldHeavy, mcpdtest.Model{Dead: true})
	s.fails(with(adopting, props{"fast": props{"description": "ours", "extraConfig": props{"a": 1}}}), "mcpd is as it was")
	s.mcpd.Gateway.Set(oldHeavy, mcpdtest.Model{})
	s.up(adopting)
	assert.Empty(t, s.mcpd.Writes())

	s.mcpd.Gateway.Serve("solo")
	s.fails(with(solo, props{"adopt": true, "url": "http://new.example"}), "The rows are mixed")
	s.mcpd.Gateway.Serve(oldFast, oldHeavy)
	s.up(adopting)
	assert.NotContains(t, s.mcpd.Writes(), "update vllm-think")
	assert.Empty(t, s.mcpd.Row(fast).URL)
	assert.Equal(t, before[0].URL, s.mcpd.Row(heavy).URL)
}

func TestAFailedUpdateAdoptsNothing(t *testing.T) {
	s := newStack(t)
	s.up(oldProgram)
	ids := s.get("ids")
	s.mcpd.Put(mcpdtest.Row{Name: heavy, Tier: "heavy", Model: "theirs"})
	s.mcpd.Gateway.Serve("solo")
	s.fails(with(solo, props{"adopt": true}), "The rows are mixed")
	assert.Equal(t, ids, s.get("ids"))
	s.fails(oldProgram, "the name is taken")
	require.NoError(t, s.destroy())
	assert.Equal(t, map[string]string{heavy: "theirs"}, s.mcpd.Models())
}

func TestAFirstAdoptionThatEndsMixedIsRecorded(t *testing.T) {
	s := newStack(t)
	s.putForeignPair()
	s.mcpd.Gateway.Serve("solo")
	s.fails(with(solo, props{"adopt": true}), "The rows are mixed")
	s.holds("solo", oldHeavy)
	require.NoError(t, s.destroy())
	assert.Len(t, s.mcpd.Rows(), 2)
}

func TestARowMadeByAStrangerDuringOurCreateIsLeftAlone(t *testing.T) {
	s := newStack(t)
	s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Create, Times: 1, Status: 503, Do: func() {
		s.mcpd.Put(mcpdtest.Row{Name: fast, Tier: "fast", Model: oldFast, Type: "vllm"})
	}})
	s.fails(oldProgram, "may be someone else's")
	assert.Equal(t, "vllm", s.mcpd.Row(fast).Type)
	assert.Empty(t, s.id)
}

func TestARowThatWasGoneAndNowAnswersIsKept(t *testing.T) {
	s := newStack(t)
	s.up(oldProgram)
	s.mcpd.Remove(fast)
	s.mcpd.Gateway.Serve("solo")
	s.fails(solo, "because the row was gone")
	s.holds("solo", oldHeavy)
	assert.Equal(t, s.mcpd.Row(fast).ID, ownedIDs(flatten(s.state))[fast])
}

func TestATryThatNeverReachesTheEarlierModelDoesNotCondemnIt(t *testing.T) {
	for _, fault := range []mcpdtest.Fault{{Status: 429}, {Status: 401}, {Drop: true}} {
		onFakeClock(t, func(_ *testing.T, s *stack) {
			s.mcpd.Gateway.Set("solo", mcpdtest.Model{})
			fault.Op, fault.Row, fault.Skip = mcpdtest.Infer, fast, 1
			s.mcpd.Inject(fault)
			s.fails(solo, "mcpd is as it was")
			s.holds(oldFast, oldHeavy)
		})
	}
}

func TestAMixedStateNamesEachRowOnceWhenNamesShift(t *testing.T) {
	s := newStack(t)
	s.up(oldProgram)
	s.mcpd.Gateway.Serve("solo")
	s.fails(with(solo, props{"fast": props{"name": heavy}, "heavy": props{"name": "big"}}), "big: no row")
	assert.Equal(t, []any{heavy, "solo", "big", ""}, []any{s.get("fast.name"), s.get("fast.model"), s.get("heavy.name"), s.get("heavy.model")})
	s.mcpd.Gateway.Serve(oldFast, oldHeavy)
	s.up(oldProgram)
	s.holds(oldFast, oldHeavy)
}
