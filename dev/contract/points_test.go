package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestBothReadingsPassAndAreToldApart(t *testing.T) {
	says := map[string][2]string{
		"projects":      {"projects: 2, with an llmProvider: 1", "projects: 2, with an llmProvider: 1"},
		"extra-config":  {"replaced", "merged, and null removes a key"},
		"clear-url":     {`by ""`, "by null"},
		"type":          {"it accepts the write and keeps the type", "it changed the type"},
		"statuses":      {"create 201, update 200, delete 204", "create 204, update 204, delete 200"},
		"stream-error":  {"a status, HTTP 400", "an event inside a 200"},
		"request-model": {"used in place of the row's", "ignored"},
	}
	for i, reading := range []mcpdtest.Reading{mcpdtest.Likely(), mcpdtest.Other()} {
		onFakeClock(t, []string{"likely", "other"}[i], func(t *testing.T, h *homelab) {
			h.SetReading(reading)
			h.Gateway.Set("flash", mcpdtest.Model{Thinking: true})
			h.run(t.Context())
			assert.Equal(t, passed, h.status)
			h.assertClean()
			for id, texts := range says {
				assert.Equal(t, texts[i], h.finding(id).text, id)
			}
			for _, p := range points {
				want := ok
				if p.try == nil {
					want = notTried
				} else if p.id == "type" && reading.TypeUpdatable {
					want = differs
				}
				assert.Equal(t, want, h.finding(p.id).result, p.id)
			}
			assert.Contains(t, h.output, fmt.Sprintf("Requests: %d.", len(h.Requests())))
			assert.Len(t, h.Requests(), []int{31, 43}[i], "docs/mcpd.md gives these numbers")
		})
	}
}

// refused applies a wrapper to the inferences that the backend refuses.
func refused(streamed bool, wrap func(*call)) func(*call) {
	return on(infers, func(c *call) {
		if c.pass(); c.status != http.StatusOK && (c.body["stream"] == true) == streamed {
			wrap(c)
		}
	})
}

// having applies a wrapper to the requests whose body has this key.
func having(key string, wrap func(*call)) func(*call) {
	return func(c *call) {
		if _, has := c.body[key]; has {
			wrap(c)
		}
	}
}

// editing returns a wrapper that changes the addressed row by hand before the stand-in sees the request.
func editing(edit func(*call, *mcpdtest.Row)) func(*call) {
	return func(c *call) {
		for _, row := range c.Rows() {
			if row.ID == path.Base(c.request.URL.Path) {
				c.Edit(row.Name, func(row *mcpdtest.Row) { edit(c, row) })
			}
		}
	}
}

const refusal = `{"error":"Validation error"}`

// broken holds stand-ins that each break one point.
var broken = []struct {
	id, how string
	want    result
	wrap    func(*call)
}{
	{"list", "the array is inside an object", fails, on(lists, replacing(`(?s)^\[.*`, `{"items":$0}`))},
	{"token", "no token is needed", differs, func(c *call) { c.request.Header.Set("Authorization", "Bearer "+c.Token) }},
	{"projects", "there is no such route", fails, on("GET /projects", answering(404, `{"error":"Route not found"}`))},
	{"create", "_skipAuthCheck is refused", fails, on(creates, having("_skipAuthCheck", answering(400, refusal)))},
	{"create", "apiKeyRef is dropped", fails, on(creates, dropping("apiKeyRef"))},
	{"create", "the row joins a pool", fails, on(creates, func(c *call) { c.body["poolName"] = "pool" })},
	{"get", "a name is no address", fails, on("GET /llms/zz-.*", answering(404, refusal))},
	{"listed", "a page holds three rows", fails, on(lists, func(c *call) {
		if rows := c.Rows(); len(rows) > 3 {
			page, _ := json.Marshal(rows[:3])
			c.answer(200, string(page))
		}
	})},
	{"unique", "a create overwrites", fails, on(creates, func(c *call) {
		if c.pass(); c.status == http.StatusConflict {
			row, _ := json.Marshal(c.Row(c.body["name"].(string)))
			c.answer(200, string(row))
		}
	})},
	{"unique", "the refusal is a 400", differs, on(creates, func(c *call) {
		if c.pass(); c.status == http.StatusConflict {
			c.status = http.StatusBadRequest
		}
	})},
	{"update", "a partial body is refused", fails, on(updates, answering(400, refusal))},
	{"update", "a field that is left out is cleared", fails, on(updates, func(c *call) { c.body["apiKeyRef"] = nil })},
	{"extra-config", "no key can be removed", fails, on(updates, having("extraConfig", editing(func(c *call, row *mcpdtest.Row) {
		for key, value := range row.ExtraConfig {
			c.body["extraConfig"].(object)[key] = value
		}
	})))},
	{"clear-url", "it cannot be cleared", fails, on(updates, dropping("url"))},
	{"type", "the write crashes", differs, on(updates, having("type", answering(500, refusal)))},
	{"rename", "the name changes", differs, func(c *call) {
		if name, renames := c.body["name"].(string); renames && c.is(updates) {
			c.answer(200, "{}")
			c.wrap = on("GET /llms/cm.*", replacing(`zz-trial-[\w-]+-unokeys`, name))
		}
	}},
	{"delete", "only a name is an address", fails, on(deletes, func(c *call) {
		if row := c.Row(path.Base(c.request.URL.Path)); row.ID != "" {
			c.request.URL.Path = "/api/v1/llms/" + row.ID
		} else {
			c.answer(404, refusal)
		}
	})},
	{"private", "visibility is dropped", differs, on(creates, dropping("visibility"))},
	{"infer", "there is no such route", fails, on(infers, answering(404, `{"error":"Route not found"}`))},
	{"infer", "the reply is not OpenAI's", fails, on(infers, answering(200, `{"text":"hello"}`))},
	{"usage", "it is dropped", differs, on(infers, replacing(`"usage"`, `"other"`))},
	{"copy", "a new row is not found yet", fails, on("POST /llms/zz-.*/infer", answering(404, `{"error":"Llm not found"}`))},
	{"stream", "[DONE] is dropped", fails, on(infers, replacing(`data: \[DONE\]\n\n`, ""))},
	{"stream", "stream is ignored", fails, on(infers, dropping("stream"))},
	{"tools", "they are dropped", differs, on(infers, dropping("tools"))},
	{"format", "it is dropped", differs, on(infers, dropping("response_format"))},
	{"any-model", "models are checked", differs, on(updates, func(c *call) {
		if c.body["model"] == noSuchModel {
			c.answer(400, refusal)
		}
	})},
	{"any-model", "the change is ignored", fails, on(updates, dropping("model"))},
	{"row-model", "another model answers", differs, on(infers, func(c *call) { c.body["model"] = "flash" })},
	{"errors", "the backend's words are lost", fails, refused(false, answering(502, `{"error":"Adapter failure"}`))},
	{"stream-error", "it is an empty stream", fails, refused(true, answering(200, "data: [DONE]\n\n"))},
	{"stream-error", "the stream just ends", fails, refused(true, answering(200, ""))},
	{"request-model", "it is refused", fails, on(infers, having("model", answering(400, refusal)))},
}

func TestAStandInThatBreaksOnePointShowsOnThatPointAlone(t *testing.T) {
	for _, b := range broken {
		onFakeClock(t, b.id+": "+b.how, func(t *testing.T, h *homelab) {
			h.wrap = b.wrap
			h.run(t.Context())
			assert.Equal(t, b.want, h.finding(b.id).result)
			assert.Equal(t, []string{b.id}, append(h.with(fails), h.with(differs)...))
			assert.Equal(t, map[result]int{fails: failed, differs: passed}[b.want], h.status)
			h.assertClean()
		})
	}
}

func TestEveryPointThatCanBreakHasABrokenStandIn(t *testing.T) {
	covered := map[string]bool{"statuses": true, "thinking": true} // these only report what other points have seen
	for _, b := range broken {
		covered[b.id] = true
	}
	for _, p := range points {
		assert.Equal(t, p.try != nil, covered[p.id], p.id)
	}
}

func TestAnErrorThatMcpdQuotesInA502IsEnough(t *testing.T) {
	onFakeClock(t, "whole", func(t *testing.T, h *homelab) {
		h.wrap = refused(false, func(c *call) { c.answer(502, fmt.Sprintf(`{"error":%q}`, "Adapter failure: HTTP 400 "+c.reply)) })
		h.run(t.Context())
		assert.Equal(t, passed, h.status)
		assert.Contains(t, h.finding("errors").text, "HTTP 502")
	})
}

func TestWhatIsNotMcpdsFaultDoesNotFail(t *testing.T) {
	for name, c := range map[string]struct {
		arrange  func(*homelab)
		id, says string
		status   int
	}{
		"an expired login": {func(h *homelab) { h.Grant(h.Token) }, "list", "HTTP 401", incomplete},
		"no edit:llms":     {func(h *homelab) { h.Grant(h.Token, mcpdtest.View, mcpdtest.Run) }, "create", "HTTP 403", incomplete},
		"no run:llms":      {func(h *homelab) { h.Grant(h.Token, mcpdtest.View, mcpdtest.Edit) }, "infer", "run:llms", incomplete},
		"no view:projects": {func(h *homelab) { h.Grant(h.Token, mcpdtest.View, mcpdtest.Edit, mcpdtest.Run) }, "projects", "view:projects", passed},
		"no fast row":      {func(h *homelab) { h.Remove(fast) }, "create", "no row fills the fast tier", incomplete},
		"a dead model":     {func(h *homelab) { h.Gateway.Set("flash", mcpdtest.Model{Dead: true}) }, "infer", "Cannot connect", incomplete},
		"a stale row":      {func(h *homelab) { h.Gateway.Serve("think") }, "infer", "Invalid model name", incomplete},
		"a wrong key":      {func(h *homelab) { h.Gateway.RequireKey("another") }, "infer", "received [secret]", incomplete},
		"a strict backend": {func(h *homelab) { h.Gateway.Set("flash", mcpdtest.Model{Refuses: []string{"disable_fallbacks"}}) }, "copy", "answered", passed},
		"a busy mcpd":      {func(h *homelab) { h.LimitRate(10, time.Minute) }, "request-model", "used", passed},
		"one failed inference": {
			func(h *homelab) { h.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Skip: 1, Times: 1, Status: 500}) }, "copy", "answered", passed,
		},
		"an mcpd that is down": {
			func(h *homelab) { h.Inject(mcpdtest.Fault{Drop: true}) }, "create", "the run stopped, because mcpd is unreachable", incomplete,
		},
	} {
		onFakeClock(t, name, func(t *testing.T, h *homelab) {
			c.arrange(h)
			h.run(t.Context())
			assert.Equal(t, c.status, h.status)
			assert.Contains(t, h.finding(c.id).text, c.says)
			assert.Empty(t, h.with(fails))
			h.assertClean()
		})
	}
}

func TestAnErrorThatQuotesSecretsIsMasked(t *testing.T) {
	onFakeClock(t, "create", func(t *testing.T, h *homelab) {
		h.wrap = on(creates, having("apiKeyRef", func(c *call) {
			c.answer(400, fmt.Sprintf(`{"error":%q}`, fmt.Sprint("refused\n", c.body, " from ", c.Token)))
		}))
		h.run(t.Context())
		assert.Regexp(t, `^HTTP 400: refused .*header:\[secret\].*url:\[secret\].* from \[secret\]$`, h.finding("create").text)
	})
}

func TestTheManualListsTheSamePoints(t *testing.T) {
	manual, err := os.ReadFile("../../docs/mcpd.md")
	require.NoError(t, err)
	_, contract, _ := strings.Cut(string(manual), "\n## The contract\n")
	contract, _, _ = strings.Cut(contract, "\n## ")
	_, contract, _ = strings.Cut(contract, "\n### ") // past the legend
	var documented, programmed []string
	for _, line := range regexp.MustCompile(`(?m)^\| .*`).FindAllString(strings.ReplaceAll(contract, "`", ""), -1) {
		if cells := strings.Split(line[2:], " | "); cells[0] != "Point" {
			require.Len(t, cells, 4, line)
			_, whyNot, _ := strings.Cut(strings.TrimSuffix(cells[3], " |"), "Not tried: ")
			documented = append(documented, fmt.Sprint(cells[0], " | ", cells[2], " | ", whyNot))
		}
	}
	for _, p := range points {
		programmed = append(programmed, fmt.Sprint(p.claim, " | ", p.depends, " | ", p.whyNot))
	}
	assert.Equal(t, programmed, documented)
}
