package swap

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/claims"
)

// lab is two rows, "fast" and "heavy", on the models old-fast and old-heavy. Its goal moves them to new-fast and new-heavy.
type lab struct {
	*mcpdtest.Server
	Mcpd
	t     *testing.T
	goal  Goal
	start time.Time
	// intercept may fail a try before it is sent. It gets the model of the row.
	intercept func(row, model string) error

	mu   sync.Mutex
	said []string
}

func inLab(t *testing.T, name string, test func(*testing.T, *lab)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			l := &lab{Server: mcpdtest.Unstarted(), t: t, start: time.Now()}
			l.goal = Goal{By: claims.Claim{URN: "ours"}, Owned: map[string]string{}, Verify: true, VerifyTimeout: 10 * time.Minute}
			l.Gateway.Serve("old-fast", "old-heavy", "new-fast", "new-heavy")
			for _, tier := range []string{"fast", "heavy"} {
				l.goal.Owned[tier] = l.Put(mcpdtest.Row{Name: tier, Tier: tier, Model: "old-" + tier, PoolName: new("pool")}).ID
				l.goal.Rows = append(l.goal.Rows, Want{Name: tier, Fields: mcpd.Fields{"tier": tier, "model": "new-" + tier}, SetModel: "set the model"})
			}
			var err error
			l.Mcpd, err = mcpd.New(mcpd.Config{URL: "http://mcpd.example", Token: l.Token, Transport: l.Server})
			require.NoError(t, err)
			test(t, l)
		})
	})
}

func (l *lab) URL() string { return l.Mcpd.URL() }

func (l *lab) Try(ctx context.Context, name string, q mcpd.Question) (mcpd.Reply, error) {
	if l.intercept != nil {
		if err := l.intercept(name, l.Row(name).Model); err != nil {
			return mcpd.Reply{}, err
		}
	}
	return l.Mcpd.Try(ctx, name, q)
}

func (l *lab) Progress(line string) { l.Warn(line) }
func (l *lab) Info(line string)     { l.Warn(line) }
func (l *lab) Warn(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.said = append(l.said, line)
}

func (l *lab) output() string { return strings.Join(l.said, "\n") }

func (l *lab) apply(goal Goal) (Result, error) {
	ctx, cancel := context.WithTimeout(l.t.Context(), 2*time.Hour) // so that a run which never decides fails its test
	defer cancel()
	return NewRegistry(l, nil, &claims.Book{}).Apply(ctx, goal, l)
}

func (l *lab) succeeds() Result {
	l.t.Helper()
	result, err := l.apply(l.goal)
	require.NoError(l.t, err)
	assert.True(l.t, result.Done)
	l.holds("new-fast", "new-heavy")
	return result
}

func (l *lab) fails(phrases ...string) string {
	l.t.Helper()
	result, err := l.apply(l.goal)
	require.Error(l.t, err)
	assert.False(l.t, result.Done)
	for _, phrase := range phrases {
		assert.ErrorContains(l.t, err, phrase)
	}
	return err.Error()
}

// holds asserts the models of the two rows, and that mcpd has no other.
func (l *lab) holds(fast, heavy string) {
	l.t.Helper()
	assert.Equal(l.t, map[string]string{"fast": fast, "heavy": heavy}, l.Models())
}

func (l *lab) set(m mcpdtest.Model, names ...string) {
	for _, name := range names {
		l.Gateway.Set(name, m)
	}
}

func (l *lab) loadsFor(d time.Duration) mcpdtest.Model {
	return mcpdtest.Model{ReadyAt: l.start.Add(d)}
}

// at runs f once that much time has passed. The test must last that long.
func (l *lab) at(d time.Duration, f func()) { time.AfterFunc(time.Until(l.start.Add(d)), f) }

// withGateway has the goal check the stand-in's own gateway.
func (l *lab) withGateway() {
	var err error
	l.goal.Gateway, err = mcpd.NewGateway(mcpd.Config{URL: "http://gateway.example", Transport: l.Gateway})
	require.NoError(l.t, err)
}

func (l *lab) triesOf(row string) int {
	return len(slices.DeleteFunc(l.Requests(mcpdtest.Infer), func(r mcpdtest.Request) bool { return r.Row != row }))
}
