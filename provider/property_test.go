package provider

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func oneOf[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

func randomProgram(r *rand.Rand) props {
	names := r.Perm(3)
	row := func(i int) props {
		return props{
			"name": []string{fast, heavy, "third"}[names[i]], "description": oneOf[any](r, nil, "one", "two"), "poolName": oneOf[any](r, nil, "pool"),
			"extraConfig": oneOf[any](r, nil, props{"a": 1.0}, props{"a": 2.0, "b": props{"c": true}}, props{"b": props{"d": "x"}}),
		}
	}
	return props{
		"servedModel": oneOf(r, oldFast, newFast), "url": oneOf[any](r, nil, "http://a.example", "http://b.example"),
		"apiKeyRef": oneOf[any](r, nil, props{"name": "litellm-key", "key": "API_KEY"}), "fast": row(0), "heavy": row(1),
	}
}

// scenario deploys a random program among foreign rows, edits it by hand, and returns the next program.
func scenario(t *testing.T, seed uint64) (s *stack, next props, foreign []mcpdtest.Row) {
	r := rand.New(rand.NewPCG(seed, 0))
	s = newSyncStack(t)
	s.mcpd.SetReading(mcpdtest.Reading{
		CreateStatus: oneOf(r, 200, 201, 204), UpdateStatus: oneOf(r, 200, 201, 204), DeleteStatus: oneOf(r, 200, 204),
		InUseStatus: oneOf(r, 409, 500), HiddenStatus: oneOf(r, 403, 404),
		TypeUpdatable: oneOf(r, true, false), MergeExtraConfig: oneOf(r, true, false), NullClearsURL: oneOf(r, true, false),
	})
	foreign = []mcpdtest.Row{
		s.mcpd.Put(mcpdtest.Row{Name: "theirs", Tier: "fast", Model: oldFast}),
		s.mcpd.Put(mcpdtest.Row{Name: "unseen", Tier: "heavy", Model: newHeavy, Hidden: true}),
	}
	if r.IntN(5) > 0 {
		s.up(randomProgram(r))
	}
	for range r.IntN(3) {
		name := oneOf(r, fast, heavy, "third")
		oneOf(r,
			func() { s.mcpd.Remove(name) },
			func() { s.mcpd.Edit(name, func(row *mcpdtest.Row) { row.Model = oneOf(r, "edited", oldHeavy) }) },
			func() { s.mcpd.Edit(name, func(row *mcpdtest.Row) { row.Tier = oneOf(r, "fast", "heavy") }) },
			func() {
				s.mcpd.Edit(name, func(row *mcpdtest.Row) { row.Description, row.URL = "edited", "http://edited" })
			},
		)()
	}
	if s.id != "" && r.IntN(3) == 0 {
		require.NoError(t, s.read())
	}
	return s, randomProgram(r), foreign
}

// content is the rows without what a write and its undo may change.
func content(rows []mcpdtest.Row) []mcpdtest.Row {
	for i := range rows {
		rows[i].Version = 0
		rows[i].ExtraConfig, _ = mcpd.FieldExtraConfig.Plain(rows[i].ExtraConfig).(props)
	}
	return rows
}

func (s *stack) assertMatches(program props) {
	t := s.t
	for tier, model := range map[string]any{"fast": program["servedModel"], "heavy": map[any]string{oldFast: oldHeavy, newFast: newHeavy}[program["servedModel"]]} {
		want, _ := program[tier].(props)
		row := content([]mcpdtest.Row{s.mcpd.Row(fmt.Sprint(want["name"]))})[0]
		assert.Equal(t, []any{tier, model}, []any{row.Tier, row.Model})
		for value, got := range map[*any]any{new(want["description"]): row.Description, new(program["url"]): row.URL, new(want["extraConfig"]): row.ExtraConfig} {
			if *value != nil {
				assert.Equal(t, *value, got)
			}
		}
		assert.Equal(t, row.ID, ownedIDs(flatten(s.state))[row.Name])
	}
	assert.Len(t, s.mcpd.Rows(), 4, "no orphan")
	assert.Equal(t, true, s.get("verified"))
}

func TestAFaultAtEveryRequest(t *testing.T) {
	t.Parallel()
	faults := map[string]func(cancel func()) mcpdtest.Fault{
		"refused":    func(func()) mcpdtest.Fault { return mcpdtest.Fault{Status: http.StatusForbidden} },
		"reply lost": func(func()) mcpdtest.Fault { return mcpdtest.Fault{Apply: true, Drop: true} },
		"cancelled":  func(cancel func()) mcpdtest.Fault { return mcpdtest.Fault{Do: cancel} },
	}
	for seed := range uint64(60) {
		var requests int
		synctest.Test(t, func(t *testing.T) {
			s, program, _ := scenario(t, seed)
			s.up(program)
			requests = len(s.mcpd.Requests())
		})
		for at := range requests {
			for name, makeFault := range faults {
				t.Run(fmt.Sprintf("seed %d, %s at %d", seed, name, at), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						s, program, foreign := scenario(t, seed)
						before := content(s.mcpd.Rows())
						ctx, cancel := context.WithCancel(t.Context())
						defer cancel()
						fault := makeFault(cancel)
						fault.Skip, fault.Times = at, 1
						s.mcpd.Inject(fault)

						err := s.try(ctx, program)
						assert.Equal(t, foreign, s.mcpd.Rows()[:2])
						switch {
						case err == nil:
							s.assertMatches(program)
							for _, row := range s.mcpd.Rows()[2:] {
								assert.True(t, slices.ContainsFunc(s.mcpd.Requests(mcpdtest.Infer), func(r mcpdtest.Request) bool {
									return r.Row == row.Name && r.Status == http.StatusOK
								}), "%s answered", row.Name)
							}
						case name == "reply lost":
							t.Errorf("a false failure: %v", err)
						case !assert.ObjectsAreEqual(before, content(s.mcpd.Rows())):
							assert.Regexp(t, "kept on the new model|cannot delete", err.Error(), "all or nothing")
						}

						s.mcpd.Heal()
						s.up(program)
						s.assertMatches(program)
						s.settled(program)
						assert.Equal(t, foreign, s.mcpd.Rows()[:2])
					})
				})
			}
		}
	}
}
