package provider

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

var solo = props{"servedModel": "solo"} // a model with no thinking route

func TestUndoFailsToo(t *testing.T) {
	for name, program := range map[string]props{"forward": newProgram, "back": oldProgram} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			s.up(oldProgram)
			s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Update, Skip: 1, Status: 500})
			s.fails(with(newProgram, props{"fast": props{"description": "new"}}), "vllm-current: the undo failed", "This run changed some rows",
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
	s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Delete, Row: fast, Status: 403})
	s.fails(oldProgram, "the undo failed", "vllm-think: no row")
	assert.Equal(t, props{fast: s.mcpd.Row(fast).ID}, s.get("ids"))
	s.holds(oldFast, "")
	s.mcpd.Heal()
	s.up(oldProgram)
	assert.Equal(t, []string{"create vllm-think"}, s.realWrites())
}

func TestGoingBackClearsOnlyWhatAFailureLeftWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSyncStack(t)
		before := s.putForeignPair()
		adopting := with(oldProgram, props{"adopt": true})
		s.up(adopting)
		s.mcpd.Gateway.Set(oldHeavy, mcpdtest.Model{Broken: "no memory"})
		s.fails(with(adopting, props{"fast": props{"description": "ours", "extraConfig": props{"a": 1}}}), "This run changed no row")
		s.mcpd.Gateway.Set(oldHeavy, mcpdtest.Model{})
		s.up(adopting)
		assert.Empty(t, s.realWrites())

		s.mcpd.Gateway.Serve("solo")
		s.fails(with(solo, props{"adopt": true, "url": "http://new.example"}), "This run changed some rows")
		s.mcpd.Gateway.Serve(oldFast, oldHeavy)
		s.up(adopting)
		assert.NotContains(t, s.realWrites(), "update vllm-think")
		assert.Empty(t, s.mcpd.Row(fast).URL)
		assert.Equal(t, before[0].URL, s.mcpd.Row(heavy).URL)
	})
}

func TestAFailedUpdateAdoptsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSyncStack(t)
		s.up(oldProgram)
		ids := s.get("ids")
		s.mcpd.Put(mcpdtest.Row{Name: heavy, Tier: "heavy", Model: "theirs"})
		s.mcpd.Gateway.Serve("solo")
		s.fails(with(solo, props{"adopt": true}), "This run changed some rows")
		assert.Equal(t, ids, s.get("ids"))
		s.fails(oldProgram, "the name is taken")
		require.NoError(t, s.destroy())
		assert.Equal(t, map[string]string{heavy: "theirs"}, s.mcpd.Models())
	})
}

func TestARowMadeByAStrangerDuringOurCreateIsLeftAlone(t *testing.T) {
	s := newStack(t)
	s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Create, Row: fast, Times: 1, Status: 503, Do: func() {
		s.mcpd.Put(mcpdtest.Row{Name: fast, Tier: "fast", Model: oldFast, Type: "vllm"})
	}})
	s.fails(oldProgram, "may be someone else's")
	assert.Equal(t, "vllm", s.mcpd.Row(fast).Type)
	assert.Empty(t, s.id)
}

func TestAMixedStateNamesEachRowOnceWhenNamesShift(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSyncStack(t)
		s.up(oldProgram)
		s.mcpd.Gateway.Serve("solo")
		s.fails(with(solo, props{"fast": props{"name": heavy}, "heavy": props{"name": "big"}}), "big: no row")
		assert.Equal(t, []any{heavy, "solo", "big", ""}, []any{s.get("fast.name"), s.get("fast.model"), s.get("heavy.name"), s.get("heavy.model")})
		s.mcpd.Gateway.Serve(oldFast, oldHeavy)
		s.up(oldProgram)
		s.holds(oldFast, oldHeavy)
	})
}

func TestUndoLeavesWhatSomeoneElseHasWrittenSince(t *testing.T) {
	s := newStack(t)
	s.up(oldProgram)
	s.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Update, Row: heavy, Status: 400, Do: func() {
		s.mcpd.Edit(fast, func(r *mcpdtest.Row) { r.Model = "theirs" })
	}})
	s.fails(with(newProgram, props{"fast": props{"description": "ours"}}), "vllm-think: cannot update")
	assert.Equal(t, []string{"theirs", ""}, []string{s.mcpd.Row(fast).Model, s.mcpd.Row(fast).Description})
}
