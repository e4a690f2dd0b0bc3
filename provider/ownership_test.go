package provider

import (
	"testing"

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
	s.fails(oldProgram, "vllm-current: the name is taken", "vllm-think: the name is taken", "aliases", "adopt: true", "pulumi state delete")
	assert.Empty(t, s.mcpd.Writes())
}

func TestAdopt(t *testing.T) {
	s := newStack(t)
	before := s.putForeignPair()
	adopting := with(newProgram, props{"adopt": true})
	s.preview(adopting)
	assert.Contains(t, s.output(), "will be adopted")
	s.fails(props{"servedModel": "typo", "adopt": true}, "mcpd is as it was")
	assert.Empty(t, s.id)
	s.up(adopting)
	s.holds(newFast, newHeavy)
	s.assertForeignFieldsStay(before)
	require.NoError(t, s.destroy())
	assert.Empty(t, s.mcpd.Writes())

	// An adopted row is not deleted even by the update that turns adopt off.
	renamed := with(newProgram, props{"fast": props{"name": "vllm-fast"}})
	s.preview(renamed)
	assert.Contains(t, s.output(), "vllm-current leaves this resource and will be left behind")
	s.up(renamed)
	assert.Equal(t, []string{"create vllm-fast"}, s.mcpd.Writes())
	assert.NotContains(t, s.get("ids"), fast)
}

func TestVirtualRowIsNeverAdopted(t *testing.T) {
	s := newStack(t)
	s.mcpd.Put(mcpdtest.Row{Name: heavy, Tier: "heavy", Model: oldHeavy, Kind: "virtual"})
	s.fails(with(oldProgram, props{"adopt": true}), "vllm-think", "virtual")
	assert.Empty(t, s.mcpd.Writes())
}

func TestRenameARow(t *testing.T) {
	s := newStack(t)
	s.up(oldProgram)
	renamed := with(oldProgram, props{"fast": props{"name": "vllm-fast"}})
	assert.True(t, s.preview(renamed)["ids"].IsComputed())
	assert.Contains(t, s.output(), "vllm-current will be deleted")

	s.fails(with(renamed, props{"servedModel": "typo"}), "mcpd is as it was")
	assert.Equal(t, map[string]string{fast: oldFast, heavy: oldHeavy}, s.mcpd.Models())

	s.mcpd.Edit(fast, func(r *mcpdtest.Row) { r.InUse = true })
	s.fails(renamed, "vllm-current: cannot delete", "agent", "stays in ids")
	var ops []mcpdtest.Op
	for _, r := range s.mcpd.Requests(mcpdtest.Create, mcpdtest.Infer, mcpdtest.Delete) {
		ops = append(ops, r.Op)
	}
	assert.Equal(t, []mcpdtest.Op{mcpdtest.Create, mcpdtest.Infer, mcpdtest.Infer, mcpdtest.Delete}, ops)
	assert.Contains(t, s.get("ids"), fast)

	require.NoError(t, s.read()) // a refresh makes the engine forget the failure
	assert.Equal(t, "vllm-fast,vllm-think", s.id, "the id can be imported")
	s.mcpd.Edit(fast, func(r *mcpdtest.Row) { r.InUse = false })
	s.up(renamed)
	assert.Equal(t, []string{"delete vllm-current"}, s.mcpd.Writes())
	s.settled(renamed)
}

func TestRowsTradeNames(t *testing.T) {
	s := newStack(t)
	s.up(with(oldProgram, props{"fast": props{"description": "quick"}}))
	ids := s.get("ids")
	s.up(with(oldProgram, props{"fast": props{"name": heavy}, "heavy": props{"name": fast}}))
	assert.Equal(t, ids, s.get("ids"))
	assert.Equal(t, []string{"heavy", oldHeavy, ""}, []string{s.mcpd.Row(fast).Tier, s.mcpd.Row(fast).Model, s.mcpd.Row(fast).Description})
}

func TestHandEditsAreShownAndMended(t *testing.T) {
	program := with(oldProgram, props{"url": "http://gw.example", "apiKeyRef": props{"name": "litellm-key", "key": "API_KEY"}})
	for name, c := range map[string]struct {
		edit       func(*mcpdtest.Row)
		warning    string
		path       string
		afterwards any
	}{
		"model": {func(r *mcpdtest.Row) { r.Model = "edited" }, `model "edited"`, "fast.model", "edited"},
		"tier":  {func(r *mcpdtest.Row) { r.Tier = "heavy" }, `tier "heavy"`, "fast.tier", "heavy"},
		"url":   {func(r *mcpdtest.Row) { r.URL = "http://edited" }, `url "http://edited"`, "fast.url", "http://edited"},
		"key":   {func(r *mcpdtest.Row) { r.APIKeyRef = nil }, "no apiKeyRef", "fast.apiKeyRef", props{"name": "", "key": ""}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			s.up(program)
			for _, refresh := range []bool{false, true} {
				s.mcpd.Edit(fast, c.edit)
				s.preview(program)
				assert.Contains(t, s.output(), "vllm-current has changed in mcpd, and now has "+c.warning)
				if refresh {
					require.NoError(t, s.read())
					assert.Equal(t, c.afterwards, s.get(c.path))
					assert.Equal(t, false, s.get("verified"))
				}
				s.up(program)
				assert.Equal(t, []string{"update vllm-current"}, s.mcpd.Writes())
				s.settled(program)
			}
		})
	}
}

func TestRefreshWithNoDriftChangesNothing(t *testing.T) {
	s := newStack(t)
	s.up(with(oldProgram, props{"url": "http://gw.example", "heavy": props{"description": "", "extraConfig": props{"a": nil, "b": 1}}}))
	inputs, state := s.inputs, s.state
	s.mcpd.Edit(fast, func(r *mcpdtest.Row) { r.Description, r.URL = "not managed", "http://gw.example/v1" })
	require.NoError(t, s.read())
	assert.True(t, s.inputs.Equals(inputs))
	assert.True(t, s.state.Equals(state))
}

func TestDeletedRows(t *testing.T) {
	s := newStack(t)
	s.up(oldProgram)
	s.mcpd.Remove(heavy)
	s.up(oldProgram)
	assert.Equal(t, []string{"create vllm-think"}, s.mcpd.Writes())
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

func TestDiffGoesByStateWhenMcpdIsDown(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *stack) {
		s.mcpd.Inject(mcpdtest.Fault{Drop: true})
		s.settled(oldProgram)
		assert.Contains(t, s.output(), "goes by Pulumi's state alone")
		assert.Equal(t, newFast, s.preview(newProgram).text("fast.model"))

		// The same run brings mcpd back before the update.
		provider := s.provider()
		inputs, _, err := s.plan(t.Context(), provider, newProgram)
		require.NoError(t, err)
		s.mcpd.Heal()
		_, err = provider.Update(t.Context(), p.UpdateRequest{Urn: s.urn, State: s.state, Inputs: inputs})
		assert.NoError(t, err)
	})
}

func TestFieldsLeftAloneOrCleared(t *testing.T) {
	for name, reading := range map[string]mcpdtest.Reading{"likely": mcpdtest.Likely(), "other": mcpdtest.Other()} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t)
			s.mcpd.SetReading(reading)
			full := with(oldProgram, props{
				"type": "vllm", "url": "http://gw.example", "apiKeyRef": props{"name": "litellm-key", "key": "API_KEY"},
				"fast": props{"description": "ours", "poolName": "pool", "extraConfig": props{"a": 1, "b": props{"c": true, "d": "x"}}},
			})
			s.up(full)
			s.mcpd.Edit(heavy, func(r *mcpdtest.Row) { r.Description = "theirs" })
			s.settled(full)

			fewer := with(full, props{"fast": props{"description": "ours", "poolName": "pool", "extraConfig": props{"b": props{"c": true}}}})
			s.up(fewer)
			assert.Nil(t, s.mcpd.Row(fast).ExtraConfig["a"])
			assert.Equal(t, props{"c": true}, s.mcpd.Row(fast).ExtraConfig["b"])
			s.settled(fewer)

			s.up(oldProgram)
			row := s.mcpd.Row(fast)
			assert.Empty(t, row.URL+row.Description)
			assert.Nil(t, row.APIKeyRef)
			assert.Nil(t, row.PoolName)
			assert.Nil(t, row.ExtraConfig["b"])
			assert.Equal(t, "vllm", row.Type, "a type cannot be cleared")
			assert.Equal(t, "theirs", s.mcpd.Row(heavy).Description)
			s.settled(oldProgram)
		})
	}
}

func TestIgnoreChangesLeavesAHandEdit(t *testing.T) {
	s := newStack(t)
	s.ignore = []string{"fast.description"}
	described := props{"fast": props{"description": "ours"}}
	s.up(with(oldProgram, described))
	s.mcpd.Edit(fast, func(r *mcpdtest.Row) { r.Description = "edited" })
	s.settled(with(oldProgram, described))
	s.up(with(newProgram, described))
	assert.Equal(t, "edited", s.mcpd.Row(fast).Description)
	s.settled(with(newProgram, described))
}

func TestIgnoreChangesCoversOneRowsOwnBackend(t *testing.T) {
	s := newStack(t)
	s.ignore = []string{"url"}
	program := with(oldProgram, props{"url": "http://gw.example"})
	s.up(program)
	s.mcpd.Edit(fast, func(r *mcpdtest.Row) { r.URL = "http://edited" })
	require.NoError(t, s.read())
	s.up(program)
	assert.Empty(t, s.mcpd.Writes())
	s.settled(program)
}

func TestImport(t *testing.T) {
	s := newStack(t)
	before := s.putForeignPair()
	s.mcpd.Put(mcpdtest.Row{Name: "laptop", Tier: "heavy", Model: "x", Kind: "virtual"})
	for id, want := range map[string]string{
		fast: "2 row names", "vllm-current,laptop": "virtual", "vllm-current,vllm-current": "neither is heavy",
	} {
		s.id = id
		assert.ErrorContains(t, s.read(), want)
	}
	s.id = "vllm-current,nope"
	require.NoError(t, s.read())
	assert.Empty(t, s.id)
	assert.Contains(t, s.output(), "nope: mcpd has no such row")

	s.id = " vllm-think , vllm-current "
	require.NoError(t, s.read())
	s.holds(oldFast, oldHeavy)
	assert.Equal(t, []any{"vllm", "http://gw.example", "theirs", nil}, []any{s.get("type"), s.get("url"), s.get("fast.description"), s.get("fast.url")})
	assert.NotContains(t, s.inClear(), "private-setting")

	s.up(oldProgram) // which never set the optional fields
	assert.Empty(t, s.mcpd.Writes())
	assert.Equal(t, true, s.get("verified"))
	s.assertForeignFieldsStay(before)
	s.settled(oldProgram)
}

func TestWarnsWhenServicesWouldPickAnotherRow(t *testing.T) {
	s := newStack(t)
	s.mcpd.Put(mcpdtest.Row{Name: "vllm-fast", Tier: "fast", Model: "theirs"})
	s.up(oldProgram)
	assert.Contains(t, s.output(), "services resolve the fast tier to vllm-fast")
	s.config["preferFast"] = `["vllm-current"]`
	s.up(newProgram)
	assert.Empty(t, s.output())
}

func TestLlmRow(t *testing.T) {
	s := newStack(t)
	s.urn = rowURN
	row := props{"name": "anthropic-fallback", "tier": " Heavy", "model": oldHeavy, "type": "anthropic", "description": "hosted"}
	s.up(row)
	assert.Equal(t, "anthropic-fallback", s.id)
	assert.Equal(t, "heavy", s.get("tier"))
	s.fails(with(row, props{"model": "typo", "tier": "fast"}), "Set model to", "mcpd is as it was")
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
}
