package watch

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/tiers/tierstest"
	"github.com/mcpctl/pulumi-mcpctl/internal/ability"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

const interval = 30 * time.Second

type watching struct {
	*mcpdtest.Server
	t      *testing.T
	routes http.Handler
	stop   func()
}

// onFakeClock starts after the first check.
func onFakeClock(t *testing.T, test func(*testing.T, watching), options ...func(*watcher)) {
	synctest.Test(t, func(t *testing.T) {
		connected, server := tierstest.New(t)
		w := newWatcher(connected, interval, false, slog.New(slog.DiscardHandler))
		for _, option := range options {
			option(w)
		}
		routes, err := w.routes()
		require.NoError(t, err)
		ctx, stop := context.WithCancel(t.Context())
		defer func() { stop(); time.Sleep(time.Minute) }()
		started := watching{server, t, routes, stop}
		started.shows(`mcpctl_tier_up{tier="fast"} 0`, `cause="not_checked"`)
		go w.run(ctx)
		time.Sleep(interval / 2)
		test(t, started)
	})
}

func (w watching) get(path string) (int, string) {
	reply := httptest.NewRecorder()
	w.routes.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply.Code, reply.Body.String()
}

func (w watching) shows(lines ...string) string {
	w.t.Helper()
	_, metrics := w.get("/metrics")
	for _, line := range lines {
		assert.Contains(w.t, metrics, line)
	}
	return metrics
}

func TestMetricsFollowTheTier(t *testing.T) {
	onFakeClock(t, func(t *testing.T, w watching) {
		w.shows(`mcpctl_tier_up{tier="fast"} 1`, `mcpctl_tier_info{cause="ok",model="think",row="vllm-think",tier="heavy"} 1`)
		assert.Len(t, w.Requests(), 3, "one list and two probes")

		w.Gateway.Serve("flash")
		w.Gateway.Set("newer", mcpdtest.Model{Delay: 2 * time.Second})
		time.Sleep(interval)
		w.shows(`mcpctl_tier_up{tier="fast"} 1`, `mcpctl_tier_up{tier="heavy"} 0`, `cause="unknown_model",model="think"`)

		w.Edit("vllm-think", func(r *mcpdtest.Row) { r.Model = "newer" })
		time.Sleep(interval)
		metrics := w.shows(`mcpctl_tier_up{tier="heavy"} 1`, `mcpctl_tier_probe_duration_seconds{tier="heavy"} 2`,
			`mcpctl_tier_last_check_timestamp_seconds{tier="heavy"} 9.46684862e+08`)
		assert.NotContains(t, metrics, "unknown_model")
	})
}

func TestATierThatLacksANeedIsDown(t *testing.T) {
	needs, err := ability.Parse([]string{"tools"})
	require.NoError(t, err)
	onFakeClock(t, func(_ *testing.T, w watching) {
		w.Gateway.Set("think", mcpdtest.Model{Flaws: []mcpdtest.Flaw{mcpdtest.CallsAsText}})
		time.Sleep(interval)
		w.shows(`mcpctl_tier_up{tier="fast"} 1`, `mcpctl_tier_up{tier="heavy"} 0`, `cause="lacks_tools",model="think"`)
	}, func(w *watcher) { w.Needs = needs })
}

func TestASlowTierDoesNotHoldUpTheOther(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, w watching) {
		w.Gateway.Set("think", mcpdtest.Model{Delay: time.Hour})
		time.Sleep(interval)
		w.Gateway.Set("flash", mcpdtest.Model{Dead: true})
		time.Sleep(interval)
		w.shows(`cause="starting",model="flash"`)
		time.Sleep(3 * time.Minute)
		w.shows(`cause="no_answer",model="think"`, `mcpctl_tier_up{tier="heavy"} 0`)
	})
}

func TestOneBadReplyOrOneSlotShowsNoTierAsDown(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, w watching) {
		w.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Times: 1, Status: 400, Body: `{"error":{"message":"Invalid model name passed in model=x"}}`})
		for range 3 {
			time.Sleep(interval)
			w.shows(`mcpctl_tier_up{tier="fast"} 1`, `mcpctl_tier_up{tier="heavy"} 1`)
			w.Gateway.HoldOneModel(4 * time.Second)
		}
	})
}

func TestLosingMcpdIsDownWithItsOwnCause(t *testing.T) {
	for cause, fault := range map[string]mcpdtest.Fault{"unreachable": {Hang: true}, "refused": {Status: 401}, "rate_limited": {Status: 429}} {
		onFakeClock(t, func(t *testing.T, w watching) {
			w.Gateway.Set("think", mcpdtest.Model{Delay: interval + 10*time.Second}) // its answer comes after the loss
			time.Sleep(interval)
			w.Inject(fault)
			time.Sleep(interval)
			metrics := w.shows(`mcpctl_tier_up{tier="fast"} 0`, `mcpctl_tier_up{tier="heavy"} 0`, `cause="`+cause+`",model="",row="",tier="heavy"`)
			assert.NotContains(t, metrics, "probe_duration_seconds{")
			status, _ := w.get("/healthz")
			assert.Equal(t, http.StatusOK, status, "the watch itself is well")
			status, body := w.get("/tiers/fast")
			assert.Equal(t, http.StatusServiceUnavailable, status, body)
		})
	}
}

func TestTiersGivesTheResolversAnswerWithNoInference(t *testing.T) {
	onFakeClock(t, func(t *testing.T, w watching) {
		w.Put(mcpdtest.Row{Name: "vllm-fast", Tier: "fast", Model: "other"})
		w.Remove("vllm-think")
		w.ClearLog()
		for _, c := range []struct {
			path, want string
			status     int
		}{
			{"/tiers/fast", `"name":"vllm-fast","model":"other"`, 200}, {"/tiers/Fast/", "vllm-fast", 200},
			{"/tiers/heavy", `"cause":"empty_tier"`, 503}, {"/tiers/medium", "expected fast or heavy", 404}, {"/", "/metrics", 404},
		} {
			status, body := w.get(c.path)
			assert.Equal(t, c.status, status, c.path)
			assert.Contains(t, body, c.want)
		}
		assert.Equal(t, []mcpdtest.Request{{Op: mcpdtest.List, Status: 200}}, w.Requests())
	})
}

func TestAWatchThatHasStalledIsUnhealthy(t *testing.T) {
	onFakeClock(t, func(t *testing.T, w watching) {
		w.stop()
		w.shows("mcpctl_watch_max_check_age_seconds 245")
		time.Sleep(245 * time.Second)
		status, _ := w.get("/healthz")
		assert.Equal(t, http.StatusServiceUnavailable, status)
	})
}

func TestADeadGatePinShows(t *testing.T) {
	t.Setenv("MCPCTL_GATE_SELECTION_LLM", "ranker")
	onFakeClock(t, func(t *testing.T, w watching) {
		w.shows(`mcpctl_row_up{row="ranker",used_by="gate"} 0`, `mcpctl_tier_up{tier="fast"} 1`)
		w.Put(mcpdtest.Row{Name: "ranker", Tier: "heavy", Model: "flash"})
		time.Sleep(interval)
		w.shows(`mcpctl_row_up{row="ranker",used_by="gate"} 1`)
		assert.Empty(t, w.Requests(mcpdtest.ListProjects), "only --all reads the projects")
	})
	t.Setenv("MCPCTL_GATE_SELECTION_LLM", "none")
	onFakeClock(t, func(t *testing.T, w watching) { assert.NotContains(t, w.shows(), "mcpctl_row_up{") })
}

func TestAllShowsEachProjectAndEachOtherRow(t *testing.T) {
	onFakeClock(t, func(t *testing.T, w watching) {
		w.SetReading(mcpdtest.Likely())
		w.Put(mcpdtest.Row{Name: "spare", Tier: "heavy", Model: "retired"})
		w.PutProject(mcpdtest.Project{Name: "a \"b\"\n} 1", LlmProvider: "gone"})
		w.PutProject(mcpdtest.Project{Name: "docs", LlmProvider: "vllm-think", LlmModel: "retired"})
		w.PutProject(mcpdtest.Project{Name: "web", LlmProvider: "vllm-think"})
		time.Sleep(interval)
		w.shows(`mcpctl_row_up{row="gone",used_by="project:a \"b\"\n} 1"} 0`, `mcpctl_row_up{row="spare",used_by="other"} 0`,
			`mcpctl_row_up{row="vllm-think",used_by="project:docs"} 0`, `mcpctl_row_up{row="vllm-think",used_by="project:web"} 1`,
			`mcpctl_row_up{row="vllm-current",used_by="gate"} 1`, `mcpctl_tier_up{tier="heavy"} 1`)

		w.RemoveProject("docs")
		time.Sleep(interval)
		assert.NotContains(t, w.shows("project:web"), "project:docs")

		w.Inject(mcpdtest.Fault{Op: mcpdtest.ListProjects, Times: 1, Status: 200, Body: `[{"name":"x","llmModel":"retired"},{"name":"x","llmModel":"think"}]`})
		time.Sleep(interval)
		w.shows(`mcpctl_row_up{row="vllm-current",used_by="project:x"} 0`)

		w.Inject(mcpdtest.Fault{Op: mcpdtest.ListProjects, Status: 503})
		time.Sleep(interval)
		w.shows(`mcpctl_row_up{row="",used_by="projects"} 0`)
	}, func(w *watcher) { w.checker = w.NewChecker(true, w.logChange) })
}
