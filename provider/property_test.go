package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
)

func oneOf[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

func randomProgram(r *rand.Rand, adopt bool) props {
	names := r.Perm(3)
	row := func(i int) props {
		return props{
			"name": rowNames[names[i]], "description": oneOf[any](r, nil, "one", "two"), "poolName": oneOf[any](r, nil, "pool"),
			"extraConfig": oneOf[any](r, nil, props{"a": 1.0}, props{"a": 2.0, "b": props{"c": true}}, props{"b": props{"d": "x"}}),
		}
	}
	return props{
		"servedModel": oneOf(r, oldFast, newFast), "url": oneOf[any](r, nil, "http://a.example", "http://b.example"), "type": "openai",
		"apiKeyRef": oneOf[any](r, nil, keyRef), "fast": row(0), "heavy": row(1), "adopt": adopt,
	}
}

var (
	rowNames       = []string{fast, heavy, "third"}
	optionalFields = []mcpd.Field{mcpd.FieldURL, mcpd.FieldAPIKeyRef, mcpd.FieldDescription, mcpd.FieldPoolName, mcpd.FieldExtraConfig}
)

// scenario is a deployed random program among foreign rows, edited by hand, and the program that comes next.
type scenario struct {
	*stack
	last, next props
	foreign    []mcpdtest.Row
}

func newScenario(t *testing.T, seed uint64) scenario {
	r := rand.New(rand.NewPCG(seed, 0))
	s, adopt := scenario{stack: newSyncStack(t)}, seed%3 == 0
	s.mcpd.SetReading(mcpdtest.Reading{
		CreateStatus: oneOf(r, 200, 201, 204), UpdateStatus: oneOf(r, 200, 201, 204), DeleteStatus: oneOf(r, 200, 204),
		InUseStatus: oneOf(r, 409, 500), HiddenStatus: oneOf(r, 403, 404),
		TypeUpdatable: oneOf(r, true, false), MergeExtraConfig: oneOf(r, true, false), NullClearsURL: oneOf(r, true, false),
		RefusalInStream: seed%2 == 0,
	})
	s.foreign = []mcpdtest.Row{
		s.mcpd.Put(mcpdtest.Row{Name: "theirs", Tier: "fast", Model: oldFast}),
		s.mcpd.Put(mcpdtest.Row{Name: "unseen", Tier: "heavy", Model: newHeavy, Hidden: true}),
	}
	for _, name := range rowNames {
		if adopt && r.IntN(4) > 0 {
			s.mcpd.Put(mcpdtest.Row{
				Name: name, Tier: oneOf(r, "fast", "heavy"), Model: oldFast, URL: "http://theirs.example", Description: "theirs",
				PoolName: new("their-pool"), ExtraConfig: props{"theirs": true}, APIKeyRef: &mcpdtest.KeyRef{Name: "litellm-key", Key: "API_KEY"},
			})
		}
	}
	if r.IntN(4) > 0 {
		s.last = randomProgram(r, adopt)
		s.up(s.last)
	}
	for range r.IntN(3) {
		name := oneOf(r, rowNames...)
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
	if s.next = randomProgram(r, adopt); oneSlot(seed) {
		// Consumers get a gateway of their own, since a server with one slot fails their calls whenever it is probed.
		s.consumersGateway = &mcpdtest.Gateway{}
		s.consumersGateway.Serve(oldFast, oldHeavy, newFast, newHeavy)
		s.mcpd.Gateway.HoldOneModel(time.Duration(1+r.IntN(8000)) * time.Millisecond)
	}
	return s
}

func oneSlot(seed uint64) bool { return seed%4 == 1 }

func (s scenario) tradesTiers() bool {
	tier := func(place string) string { return s.mcpd.Row(fmt.Sprint(s.next[place].(props)["name"])).Tier }
	return tier("fast") == "heavy" && tier("heavy") == "fast"
}

// stated returns what a program says of a field of the named row, or nil.
func stated(program props, name string, field mcpd.Field) any {
	for _, tier := range []string{"fast", "heavy"} {
		if row, _ := program[tier].(props); row["name"] == name {
			return with(program, row)[string(field)]
		}
	}
	return nil
}

// fieldsOf returns the optional fields of each row, by name.
func fieldsOf(t *testing.T, rows []mcpdtest.Row) map[string]mcpd.Fields {
	all := map[string]mcpd.Fields{}
	for _, row := range rows {
		text, err := json.Marshal(row)
		require.NoError(t, err)
		var held mcpd.Row
		require.NoError(t, json.Unmarshal(text, &held))
		all[row.Name] = held.Fields()
	}
	return all
}

// content is the rows without what a write and its undo may change.
func content(rows []mcpdtest.Row) []mcpdtest.Row {
	for i := range rows {
		rows[i].Version = 0
		rows[i].ExtraConfig, _ = clean.Plain(mcpd.FieldExtraConfig, rows[i].ExtraConfig).(props)
	}
	return rows
}

// assertDone holds the rows to the next program: what it states is set, what the last one stated and this one does
// not is cleared, and what neither states is as it was.
func (s scenario) assertDone(before []mcpdtest.Row) {
	t, was, now := s.t, fieldsOf(s.t, before), fieldsOf(s.t, s.mcpd.Rows())
	served := s.next["servedModel"]
	for tier, model := range map[string]any{"fast": served, "heavy": map[any]string{oldFast: oldHeavy, newFast: newHeavy}[served]} {
		row := s.mcpd.Row(fmt.Sprint(s.next[tier].(props)["name"]))
		assert.Equal(t, []any{tier, model, row.ID}, []any{row.Tier, row.Model, s.ids()[row.Name]})
		for _, field := range optionalFields {
			want := stated(s.next, row.Name, field)
			if want == nil && stated(s.last, row.Name, field) == nil {
				want = was[row.Name][field]
			}
			assert.Equal(t, clean.Plain(field, want), clean.Plain(field, now[row.Name][field]), "%s of %s", field, row.Name)
		}
	}
	if s.next["adopt"] == true {
		assert.Subset(t, slices.Collect(maps.Keys(now)), slices.Collect(maps.Keys(was)), "nothing is deleted")
	} else {
		assert.Len(t, now, 4, "no orphan")
	}
	assert.Empty(t, s.trialRows())
	assert.Equal(t, true, s.get("verified"))
}

func TestAFaultAtEveryRequest(t *testing.T) {
	t.Parallel()
	faults := map[string]func(cancel func()) mcpdtest.Fault{
		"refused":    func(func()) mcpdtest.Fault { return mcpdtest.Fault{Status: http.StatusForbidden} },
		"reply lost": func(func()) mcpdtest.Fault { return mcpdtest.Fault{Apply: true, Drop: true} },
		"cancelled":  func(cancel func()) mcpdtest.Fault { return mcpdtest.Fault{Do: cancel} },
		"one bad reply": func(func()) mcpdtest.Fault {
			return mcpdtest.Fault{Op: mcpdtest.Infer, Status: http.StatusInternalServerError, Body: `{"error":{"message":"out of memory"}}`}
		},
		"one wrong refusal": func(func()) mcpdtest.Fault {
			return mcpdtest.Fault{Op: mcpdtest.Infer, Status: http.StatusNotFound, Body: `{"error":{"message":"model not found"}}`}
		},
		"killed": nil,
	}
	for seed := range uint64(45) {
		var requests, inferences []mcpdtest.Request
		synctest.Test(t, func(t *testing.T) {
			s := newScenario(t, seed)
			s.up(s.next)
			requests, inferences = s.mcpd.Requests(), s.mcpd.Requests(mcpdtest.Infer)
		})
		for at, request := range requests {
			for name, makeFault := range faults {
				onlyInferences := makeFault != nil && makeFault(nil).Op == mcpdtest.Infer
				switch {
				case onlyInferences && at >= len(inferences):
					continue
				case (onlyInferences || request.Op == mcpdtest.Infer) && uint64(at)%5 != seed%5: // the inferences are much alike
					continue
				case makeFault == nil && at == len(requests)-1 && request.Op == mcpdtest.ListProjects: // the update is done by then
					continue
				case makeFault == nil && oneSlot(seed) && at >= 4: // the number of requests varies, so the kill could come too late
					continue
				}
				t.Run(fmt.Sprintf("seed %d, %s at %d", seed, name, at), func(t *testing.T) {
					t.Parallel()
					synctest.Test(t, func(t *testing.T) {
						s := newScenario(t, seed)
						before := s.mcpd.Rows()
						s.callAfterEachWrite(s.tradesTiers())
						if makeFault == nil {
							if s.kill(s.next, mcpdtest.Fault{Skip: at}); s.lostARow() {
								s.fails(s.next, "the name is taken", "adopt: true")
								return
							}
						} else {
							s.upWithFault(makeFault, at, before)
						}

						s.mcpd.Heal()
						s.up(s.next)
						s.assertDone(before)
						s.settled(s.next)
						assert.Equal(t, s.foreign, s.mcpd.Rows()[:2])
					})
				})
			}
		}
	}
}

func (s scenario) upWithFault(makeFault func(cancel func()) mcpdtest.Fault, at int, before []mcpdtest.Row) {
	t := s.t
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	fault := makeFault(cancel)
	fault.Skip, fault.Times = at, 1
	s.mcpd.Inject(fault)
	switch err := s.try(ctx, s.next); {
	case err == nil:
		s.assertDone(before)
		answers := slices.DeleteFunc(s.mcpd.Requests(mcpdtest.Infer), func(r mcpdtest.Request) bool { return r.Status != http.StatusOK })
		assert.GreaterOrEqual(t, len(answers), 2)
	case fault.Drop, fault.Op == mcpdtest.Infer:
		t.Errorf("a false failure: %v", err)
	case !assert.ObjectsAreEqual(content(slices.Clone(before)), content(s.mcpd.Rows())):
		assert.Regexp(t, "moved to the new model|cannot delete", err.Error(), "all or nothing")
	}
}

// lostARow reports whether a kill came in a run's last moment, after it had deleted the trial row of a row that it
// made. Nothing then says whose that row is.
func (s scenario) lostARow() bool {
	return s.next["adopt"] == false && slices.ContainsFunc(s.mcpd.Requests(mcpdtest.Delete), func(r mcpdtest.Request) bool {
		return r.Status/100 == 2 && isTrial(r.Row) && strings.HasPrefix(r.Row[strings.LastIndex(r.Row, "-"):], "-n")
	})
}
