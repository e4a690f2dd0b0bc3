package provider

import (
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func (s *stack) putForeignPair() []mcpdtest.Row {
	for name, tier := range map[string]string{fast: "fast", heavy: "heavy"} {
		s.mcpd.Put(mcpdtest.Row{
			Name: name, Tier: tier, Model: map[string]string{fast: oldFast, heavy: oldHeavy}[name], Type: "vllm", URL: "http://gw.example/v1",
			Description: "theirs", PoolName: new("pool"), ExtraConfig: props{"their": "private-setting"},
		})
	}
	return s.mcpd.Rows()
}

func (s *stack) assertForeignFieldsStay(before []mcpdtest.Row) {
	s.t.Helper()
	for _, want := range before {
		got := s.mcpd.Row(want.Name)
		got.Model, got.Version = want.Model, want.Version
		assert.Equal(s.t, want, got)
	}
}

func TestNameHeldByAnotherID(t *testing.T) {
	s := newStack(t)
	s.putForeignPair()
	s.preview(oldProgram)
	assert.Contains(t, s.output(), "the name is taken")
	s.fails(oldProgram, "vllm-current: the name is taken", "vllm-think: the name is taken", "aliases", "adopt: true", "pulumi import", "pulumi state delete")
	assert.Empty(t, s.realWrites())
}

func TestAdopt(t *testing.T) {
	s := newStack(t)
	before := s.putForeignPair()
	adopting := with(newProgram, props{"adopt": true})
	s.preview(adopting)
	assert.Contains(t, s.output(), "will be adopted")
	s.fails(props{"servedModel": "typo", "adopt": true}, "This run changed no row")
	assert.Empty(t, s.id)
	s.up(adopting)
	s.holds(newFast, newHeavy)
	s.assertForeignFieldsStay(before)
	require.NoError(t, s.destroy())
	assert.Empty(t, s.realWrites())

	// An adopted row is not deleted even by the update that turns adopt off.
	renamed := with(newProgram, props{"fast": props{"name": "vllm-fast"}})
	s.preview(renamed)
	assert.Contains(t, s.output(), "vllm-current leaves this resource and will be left behind")
	assert.Contains(t, s.output(), "adopt: true leaves the program, so the rows can now be deleted")
	s.up(renamed)
	assert.Equal(t, []string{"create vllm-fast"}, s.realWrites())
	assert.NotContains(t, s.get("ids"), fast)
}

func TestVirtualRowIsNeverAdopted(t *testing.T) {
	s := newStack(t)
	s.mcpd.Put(mcpdtest.Row{Name: heavy, Tier: "heavy", Model: oldHeavy, Kind: "virtual"})
	s.fails(with(oldProgram, props{"adopt": true}), "vllm-think", "virtual")
	assert.Empty(t, s.realWrites())
}

func TestRenameARow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSyncStack(t)
		s.up(oldProgram)
		renamed := with(oldProgram, props{"fast": props{"name": "vllm-fast"}})
		assert.True(t, s.preview(renamed)["ids"].IsComputed())
		assert.Contains(t, s.output(), "vllm-current will be deleted")

		s.fails(with(renamed, props{"servedModel": "typo"}), "This run changed no row")
		assert.Equal(t, map[string]string{fast: oldFast, heavy: oldHeavy}, s.mcpd.Models())

		s.mcpd.Edit(fast, func(r *mcpdtest.Row) { r.InUse = true })
		s.fails(renamed, "vllm-current: cannot delete", "agent", "stays in ids")
		var ops []mcpdtest.Op
		for _, r := range s.mcpd.Requests(mcpdtest.Create, mcpdtest.Infer, mcpdtest.Delete) {
			if r.Op == mcpdtest.Infer || !isTrial(r.Row) {
				ops = append(ops, r.Op)
			}
		}
		assert.Equal(t, []mcpdtest.Op{mcpdtest.Infer, mcpdtest.Create, mcpdtest.Delete}, slices.Compact(ops))
		assert.Contains(t, s.get("ids"), fast)

		require.NoError(t, s.read()) // a refresh makes the engine forget the failure
		assert.Equal(t, "vllm-fast,vllm-think", s.id, "the id can be imported")
		s.mcpd.Edit(fast, func(r *mcpdtest.Row) { r.InUse = false })
		s.up(renamed)
		assert.Equal(t, []string{"delete vllm-current"}, s.realWrites())
		s.settled(renamed)
	})
}

func TestRowsTradeNames(t *testing.T) {
	s := newStack(t)
	s.up(with(oldProgram, props{"fast": props{"description": "quick"}}))
	ids := s.get("ids")
	s.up(with(oldProgram, props{"fast": props{"name": heavy}, "heavy": props{"name": fast}}))
	assert.Equal(t, ids, s.get("ids"))
	assert.Equal(t, []string{"heavy", oldHeavy, ""}, []string{s.mcpd.Row(fast).Tier, s.mcpd.Row(fast).Model, s.mcpd.Row(fast).Description})
}

func TestDeletedRows(t *testing.T) {
	s := newStack(t)
	s.up(oldProgram)
	s.mcpd.Remove(heavy)
	s.up(oldProgram)
	assert.Equal(t, []string{"create vllm-think"}, s.realWrites())
	assert.Equal(t, props{fast: s.mcpd.Row(fast).ID, heavy: s.mcpd.Row(heavy).ID}, s.get("ids"))

	s.mcpd.Remove(fast)
	s.mcpd.Remove(heavy)
	require.NoError(t, s.read())
	assert.Contains(t, s.output(), "vllm-current is gone from mcpd")
	assert.Equal(t, false, s.get("verified"))
	s.up(oldProgram)
	s.holds(oldFast, oldHeavy)
}

func TestHiddenRowKeepsItsID(t *testing.T) {
	s := newStack(t)
	s.up(oldProgram)
	ids := s.get("ids")
	s.mcpd.Edit(heavy, func(r *mcpdtest.Row) { r.Hidden = true })
	require.NoError(t, s.read())
	assert.Contains(t, s.output(), "vllm-think is gone from mcpd, or hidden")
	s.fails(newProgram, "HTTP 409", "hidden from the token")
	s.holds(oldFast, oldHeavy)

	s.mcpd.Edit(fast, func(r *mcpdtest.Row) { r.Hidden = true })
	require.NoError(t, s.read())
	assert.Equal(t, ids, s.get("ids"))
	s.mcpd.SetReading(mcpdtest.Likely())
	assert.ErrorContains(t, s.destroy(), "HTTP 403")
	s.mcpd.SetReading(mcpdtest.Other())
	require.NoError(t, s.destroy())
	assert.Contains(t, s.output(), "was not deleted: it is already gone from mcpd, or hidden")
}

func TestStrangersRowIsNeitherWrittenNorDeleted(t *testing.T) {
	s := newStack(t)
	s.up(oldProgram)
	ids := s.get("ids")
	theirs := s.mcpd.Put(mcpdtest.Row{Name: heavy, Tier: "heavy", Model: oldHeavy})
	require.NoError(t, s.read())
	assert.Contains(t, s.output(), "made again by someone else")
	assert.Equal(t, ids, s.get("ids"))
	s.fails(newProgram, "the name is taken")
	require.NoError(t, s.destroy())
	assert.Equal(t, []mcpdtest.Row{theirs}, s.mcpd.Rows())
}

func TestRefreshAndDestroyNeverTakeAnErrorForADeletion(t *testing.T) {
	for want, fault := range map[string]mcpdtest.Fault{
		"stored in the stack's state": {Status: 401}, "HTTP 500": {Status: 500}, "HTTP 404": {Status: 404, Body: "<html>nginx</html>"},
		"not what was asked for": {Status: 200, Body: "<html>log in</html>"}, "redirect": {Status: 302, Header: map[string][]string{"Location": {"/login"}}},
	} {
		t.Run(want, func(t *testing.T) {
			s := newStack(t)
			s.up(oldProgram)
			s.mcpd.Inject(fault)
			assert.ErrorContains(t, s.read(), want)
			assert.ErrorContains(t, s.destroy(), want)
		})
	}
}

func TestWarnsWhenServicesWouldPickAnotherRow(t *testing.T) { synctest.Test(t, warnsOfAnotherPick) }

func warnsOfAnotherPick(t *testing.T) {
	s := newSyncStack(t)
	s.mcpd.Put(mcpdtest.Row{Name: "vllm-fast", Tier: "fast", Model: oldFast})
	s.up(oldProgram)
	assert.Contains(t, s.output(), "services resolve the fast tier to vllm-fast")
	s.config["preferFast"] = `["vllm-current"]`
	s.up(newProgram)
	assert.NotContains(t, s.output(), "services resolve")
}

func TestLlmRow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSyncStack(t)
		s.urn = rowURN
		row := props{"name": "anthropic-fallback", "tier": " Heavy", "model": oldHeavy, "type": "anthropic", "description": "hosted"}
		s.up(row)
		assert.Equal(t, "anthropic-fallback", s.id)
		assert.Equal(t, "heavy", s.get("tier"))
		s.fails(with(row, props{"model": "typo", "tier": "fast"}), "Set model to", "This run changed no row")
		s.settled(row)

		s.mcpd.Edit("anthropic-fallback", func(r *mcpdtest.Row) { r.Tier = "fast" })
		require.NoError(t, s.read())
		assert.Equal(t, "fast", s.get("tier"))
		s.up(row)
		assert.Equal(t, "heavy", s.mcpd.Row("anthropic-fallback").Tier)

		renamed := props{"name": "a/b c?#%..", "tier": "heavy", "model": newHeavy}
		s.up(renamed)
		assert.Equal(t, map[string]string{"a/b c?#%..": newHeavy}, s.mcpd.Models())

		imported := stackOn(t, s.mcpd)
		imported.urn, imported.id = rowURN, "a/b c?#%.."
		require.NoError(t, imported.read())
		assert.Equal(t, []any{"heavy", newHeavy, "openai"}, []any{imported.get("tier"), imported.get("model"), imported.get("type")})
	})
}

func TestNoRowIsDeletedWhileAnyResourceDeclaresIt(t *testing.T) {
	for name, c := range map[string]struct {
		successor props
		refused   bool
	}{
		"renamed with no alias":         {oldProgram, true},
		"adopted, but that step failed": {props{"servedModel": "typo", "adopt": true}, false},
		"its names are not known":       {with(oldProgram, props{"fast": unknown, "heavy": unknown}), true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			s.up(oldProgram)
			provider := s.provider()
			_, err := provider.Check(t.Context(), p.CheckRequest{Urn: llmURN + "2", Inputs: toValue(c.successor).AsMap()})
			require.NoError(t, err)
			err = provider.Delete(t.Context(), p.DeleteRequest{ID: s.id, Urn: s.urn, Properties: s.state})
			assert.Equal(t, c.refused, err != nil, "the state must keep rows that nothing else has taken: %v", err)
			assert.Empty(t, s.mcpd.Writes())
		})
	}
}

func TestAFailedFirstAdoptionOwnsOnlyWhatItWrote(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSyncStack(t)
		s.putForeignPair()
		before := s.mcpd.Row(heavy)
		s.mcpd.Gateway.Serve("solo")
		s.fails(with(solo, props{"adopt": true, "url": "http://new.example", "heavy": props{"description": "ours", "extraConfig": props{"a": 1}}}),
			"This run changed some rows")
		s.holds("solo", oldHeavy)
		s.up(with(solo, props{"adopt": true, "heavy": props{"model": "solo"}}))
		s.assertForeignFieldsStay([]mcpdtest.Row{before})
		assert.Empty(t, s.mcpd.Row(fast).URL, "the write that stayed was ours")
		require.NoError(t, s.destroy())
		assert.Len(t, s.mcpd.Rows(), 2)
	})
}

func TestAnotherMcpdIsRefused(t *testing.T) {
	s := newStack(t)
	s.up(oldProgram)
	first, state := s.mcpd, s.state
	other := stackOn(t, mcpdtest.New(t))
	other.mcpd.Put(mcpdtest.Row{Name: "theirs", Model: "x"})
	s.mcpd, s.config = other.mcpd, other.config
	for _, err := range []error{s.try(t.Context(), oldProgram), s.try(t.Context(), with(newProgram, props{"adopt": true})), s.read(), s.destroy()} {
		for _, want := range []string{first.URL, other.mcpd.URL, "pulumi state delete"} {
			assert.ErrorContains(t, err, want)
		}
	}
	assert.Len(t, other.mcpd.Rows(), 1)
	assert.True(t, state.Equals(s.state))

	forwarded := httptest.NewServer(first)
	defer forwarded.Close()
	s.mcpd, s.config["mcpdUrl"] = first, forwarded.URL
	s.settled(oldProgram)
	s.up(newProgram)
	s.holds(newFast, newHeavy)
}

func TestAKeyNeverGoesToAPublicCloudByDefault(t *testing.T) {
	s := newStack(t)
	keyed := with(oldProgram, props{"apiKeyRef": keyRef})
	refused := func(program props) {
		t.Helper()
		s.fails(program, `would send its key to the public cloud of type "openai"`, "state type")
		assert.Empty(t, s.mcpd.Writes())
	}
	refused(keyed)
	s.up(oldProgram)
	refused(keyed)
	s.up(with(keyed, props{"url": "http://gw.example"}))
	s.fails(keyed, "url has left the program")
	assert.Empty(t, s.mcpd.Writes())
	s.up(with(keyed, props{"type": "openai"}))
	s.up(with(keyed, newProgram)) // the rows are there already
}

func TestDestroyUnderAdoptNeedsNoMcpd(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		s.up(with(oldProgram, props{"adopt": true}))
		s.mcpd.Inject(mcpdtest.Fault{Drop: true})
		assert.NoError(t, s.destroy())
		assert.Contains(t, s.output(), "stay in any case")
	})
}
