package swap

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/internal/ability"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/claims"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// rename has the goal's fast row take the name "quick".
func (l *lab) rename() { l.goal.Rows[0].Name, l.goal.Rows[0].Replaces = "quick", "fast" }

func TestTheOldRowOfARename(t *testing.T) {
	holders := map[string]func(*lab, bool){
		`it is the llmProvider of the project "web"`: func(l *lab, holds bool) {
			if l.RemoveProject("web"); holds {
				l.PutProject(mcpdtest.Project{Name: "web", LlmProvider: "fast "})
			}
		},
		"a row that an agent uses": func(l *lab, holds bool) { l.Edit("fast", func(r *mcpdtest.Row) { r.InUse = holds }) },
	}
	for phrase, hold := range holders {
		inLab(t, "follows each swap while "+phrase, func(t *testing.T, l *lab) {
			hold(l, true)
			l.rename()
			for _, model := range []string{"new-fast", "old-heavy"} {
				l.goal.Rows[0].Fields["model"] = model
				result, err := l.apply(l.goal)
				require.ErrorContains(t, err, phrase)
				assert.ErrorContains(t, err, `it follows quick, and is on model "`+model+`"`)
				assert.True(t, result.Done)
				assert.Equal(t, map[string]string{"fast": model, "quick": model, "heavy": "new-heavy"}, l.Models())
				l.goal.Owned, l.goal.Rows[0].Replaces = result.Owned, ""
			}
			hold(l, false)
			_, err := l.apply(l.goal)
			require.NoError(t, err)
			assert.NotContains(t, l.Models(), "fast")
		})
	}
	inLab(t, "follows at once on one GPU", func(t *testing.T, l *lab) {
		l.rename()
		l.set(mcpdtest.Model{Dead: true}, "old-fast", "old-heavy")
		l.set(l.loadsFor(time.Minute), "new-heavy")
		l.at(5*time.Second, func() { assert.Equal(t, "new-fast", l.Row("fast").Model) })
		_, err := l.apply(l.goal)
		require.NoError(t, err)
	})
	inLab(t, "is named if it cannot follow, and follows in the next run that fails", func(t *testing.T, l *lab) {
		l.rename()
		l.goal.Rows[0].Needs = ability.Levels{"tools": 1}
		l.Gateway.Serve("new-heavy")
		l.set(mcpdtest.Model{Flaws: []mcpdtest.Flaw{mcpdtest.CallsAsText}}, "new-fast")
		l.Inject(mcpdtest.Fault{Op: mcpdtest.Update, Row: "fast", Status: 403})
		result, err := l.apply(l.goal)
		require.ErrorContains(t, err, `fast: tier "fast", model "old-fast" (its users fail once that model stops`)
		l.Heal()
		l.goal.Owned, l.goal.Rows[0].Replaces, l.goal.Recheck = result.Owned, "", true
		l.fails("lacks tools", `fast: tier "fast", model "new-fast" (moved to the new model too)`)
	})
	inLab(t, "does not follow a refused swap", func(_ *testing.T, l *lab) {
		l.rename()
		l.set(mcpdtest.Model{Flaws: []mcpdtest.Flaw{mcpdtest.CallsAsText}}, "new-fast")
		l.fails("lacks tools")
		l.holds("old-fast", "old-heavy")
	})
	inLab(t, "stays until every cache has the new name", func(t *testing.T, l *lab) {
		l.rename()
		l.at(resolver.DefaultMaxAge-time.Millisecond, func() { assert.Contains(t, l.Models(), "fast") })
		_, err := l.apply(l.goal)
		require.NoError(t, err)
		assert.Equal(t, resolver.DefaultMaxAge, time.Since(l.start))
		assert.NotContains(t, l.Models(), "fast")
		assert.Len(t, l.Requests(mcpdtest.ListProjects), 1)
	})
}

func TestADeleteAndTheProjects(t *testing.T) {
	for name, c := range map[string]struct {
		fault       mcpdtest.Fault
		left        int
		fails, says string
	}{
		"one names a row":        {left: 1, fails: `heavy: the row is not deleted, because it is the llmProvider of the project "a\nb"`},
		"no permission":          {fault: mcpdtest.Fault{Status: 403}, says: "fast will be deleted although a project may name it: the projects cannot be read, because the token lacks view:projects"},
		"no such route":          {fault: mcpdtest.Fault{Status: 404}, says: "HTTP 404"},
		"another shape":          {fault: mcpdtest.Fault{Status: 200, Body: `{"items":[]}`}, says: "expected a JSON array of projects"},
		"mcpd fails for a while": {fault: mcpdtest.Fault{Status: 500}, left: 2, fails: "the list of projects failed"},
	} {
		inLab(t, name, func(t *testing.T, l *lab) {
			l.PutProject(mcpdtest.Project{Name: "a\nb", LlmProvider: "heavy"})
			c.fault.Op, l.goal.Rows = mcpdtest.ListProjects, nil
			l.Inject(c.fault)
			result, err := l.apply(l.goal)
			assert.Len(t, l.Rows(), c.left)
			assert.Len(t, result.Owned, c.left)
			if assert.Contains(t, l.output(), c.says); c.fails == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.fails)
			}
		})
	}
}

func TestASwapNamesWhoStaysOnTheOutgoingModel(t *testing.T) {
	inLab(t, "projects and rows", func(t *testing.T, l *lab) {
		l.PutProject(mcpdtest.Project{Name: "web", LlmModel: "old-fast"})
		l.PutProject(mcpdtest.Project{Name: "moved", LlmModel: "new-fast"})
		l.PutProject(mcpdtest.Project{Name: "off", LlmProvider: "none", LlmModel: "old-fast"})
		l.Put(mcpdtest.Row{Name: "third", Tier: "heavy", Model: "old-heavy"})
		l.Put(mcpdtest.Row{Name: "laptop", Tier: "heavy", Model: "old-heavy", Kind: "virtual"})
		_, err := l.apply(l.goal)
		require.NoError(t, err)
		assert.Contains(t, l.output(), "the outgoing model \"old-fast\" is still the llmModel of the project \"web\"\n")
		assert.Contains(t, l.output(), "the outgoing model \"old-heavy\" is still the model of the row \"third\"\n")
		assert.Len(t, l.Requests(mcpdtest.ListProjects), 1)
	})
	for name, fault := range map[string]mcpdtest.Fault{"hangs": {Hang: true}, "fails": {Status: 500}, "has another shape": {Status: 200, Body: `[1]`}} {
		inLab(t, "a list that "+name, func(t *testing.T, l *lab) {
			fault.Op = mcpdtest.ListProjects
			l.Inject(fault)
			l.succeeds()
			assert.Contains(t, l.output(), `a project may still name the outgoing model "old-fast"`)
			assert.LessOrEqual(t, time.Since(l.start), warningPatience)
		})
	}
}

func TestARowThatWinsOurTier(t *testing.T) {
	withRival := func(l *lab) {
		l.goal.Rows[1].Place = "heavy"
		l.Put(mcpdtest.Row{Name: "first", Tier: "heavy", Model: "rival"})
	}
	inLab(t, "fails the update if it is down", func(t *testing.T, l *lab) {
		withRival(l)
		l.fails(`first: the heavy tier is down, because services resolve it to this row and not to heavy, and its model "rival" does not answer`)
		assert.Equal(t, "old-heavy", l.Row("heavy").Model)
	})
	inLab(t, "is named if it answers, also after one bad reply", func(t *testing.T, l *lab) {
		withRival(l)
		l.set(mcpdtest.Model{}, "rival")
		l.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Row: "first", Times: 1, Status: 500})
		_, err := l.apply(l.goal)
		require.NoError(t, err)
		assert.Contains(t, l.output(), "services resolve the heavy tier to first")
		assert.Equal(t, 2, l.triesOf("first"))
	})
	inLab(t, "fails it too if another resource declares it and leaves it as it is", func(t *testing.T, l *lab) {
		withRival(l)
		book := &claims.Book{}
		book.Add(claims.Name(l.URL(), "first"), claims.Claim{URN: "other"})
		_, err := NewRegistry(l, nil, book).Apply(t.Context(), l.goal, l)
		assert.ErrorContains(t, err, "the row with id "+l.Row("first").ID+": the heavy tier is down")
	})
	inLab(t, "is left to a resource that is moving it", func(t *testing.T, l *lab) {
		withRival(l)
		book := &claims.Book{}
		book.Add(claims.Moving(l.URL(), "first"), claims.Claim{URN: "other"})
		_, err := NewRegistry(l, nil, book).Apply(t.Context(), l.goal, l)
		require.NoError(t, err)
		assert.Zero(t, l.triesOf("first"))
	})
}
