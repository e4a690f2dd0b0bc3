package main

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func makePrivate(row *mcpdtest.Row) { row.Visibility = "private" }

// renameToSortLast gives a row a name that loses against a trial row's.
func (h *homelab) renameToSortLast(name string) {
	row := h.Row(name)
	h.Remove(name)
	row.Name = "zzz-" + name
	h.Put(row)
}

func TestTrialRowsCannotDrawCallsOrLeakTheKey(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*homelab)
		tier    string
		private bool
	}{
		"a public source":          {func(*homelab) {}, "fast", false},
		"a private source":         {func(h *homelab) { h.Edit(fast, makePrivate) }, "fast", true},
		"a source that sorts last": {func(h *homelab) { h.renameToSortLast(fast) }, "heavy", false},
	} {
		onFakeClock(t, name, func(t *testing.T, h *homelab) {
			c.arrange(h)
			seen := map[string]bool{}
			h.wrap = func(call *call) {
				call.pass()
				for _, row := range h.Rows()[2:] {
					seen[row.Name] = true
					assert.Regexp(t, `^zz-trial-\w{6}-\w{6}-u\w{6}$`, row.Name)
					assert.Equal(t, c.tier, row.Tier)
					assert.Nil(t, row.PoolName)
					assert.True(t, !c.private || row.Visibility == "private")
					if row.URL != backendURL || row.Type != "openai" {
						assert.Nil(t, row.APIKeyRef)
						assert.NotContains(t, row.ExtraConfig, "header")
					}
				}
			}
			h.run(t.Context())
			assert.Equal(t, passed, h.status)
			assert.Len(t, seen, 3)
			for _, request := range h.Requests(mcpdtest.Infer) {
				assert.Regexp(t, fast+"$|-ucopied$", request.Row)
				assert.Contains(t, request.Body, "max_tokens")
			}
		})
	}
}

func TestNothingIsWrittenIfATrialRowWouldWinEitherTier(t *testing.T) {
	for name, arrange := range map[string]func(*homelab){
		"the heavy row sorts last": func(h *homelab) { h.renameToSortLast(heavy) },
		"the heavy tier is empty":  func(h *homelab) { h.Remove(heavy) },
		"the heavy row is private": func(h *homelab) { h.Edit(heavy, makePrivate) },
	} {
		onFakeClock(t, name, func(t *testing.T, h *homelab) {
			h.renameToSortLast(fast)
			arrange(h)
			h.run(t.Context())
			assert.Equal(t, incomplete, h.status)
			assert.Contains(t, h.finding("create").text, "would win either tier")
			assert.Empty(t, h.Writes())
		})
	}
}

func TestAnMcpdThatCannotKeepARowPrivate(t *testing.T) {
	onFakeClock(t, "never gets the key of a private source", func(t *testing.T, h *homelab) {
		h.Edit(fast, makePrivate)
		h.wrap = on(creates, dropping("visibility"))
		h.run(t.Context())
		assert.Equal(t, []string{"create"}, h.with(fails))
		assert.Len(t, h.Writes(), 2)
		assert.NotContains(t, h.Requests(mcpdtest.Create)[0].Body, "apiKeyRef")
		assert.Empty(t, h.Requests(mcpdtest.Infer), "the run stops at once")
		h.assertClean()
	})
	onFakeClock(t, "fails if any row is private", func(t *testing.T, h *homelab) {
		h.Edit(heavy, makePrivate)
		h.wrap = on(creates, dropping("visibility"))
		h.run(t.Context())
		assert.Equal(t, []string{"private"}, h.with(fails))
	})
}

func TestAnotherRunsTrialRowIsLeftAlone(t *testing.T) {
	onFakeClock(t, "and is not the source", func(t *testing.T, h *homelab) {
		other := h.Put(mcpdtest.Row{Name: mcpd.TrialPrefix + "contra-aaaaaa-ucopied", Tier: "fast", Model: "unserved"})
		h.run(t.Context())
		assert.Equal(t, passed, h.status)
		assert.Equal(t, other, h.Row(other.Name))
	})
}

// forEachRequest runs a test once for each request of a whole run, in both readings. The test gets that request's number.
func forEachRequest(t *testing.T, test func(t *testing.T, h *homelab, n int)) {
	for name, reading := range map[string]mcpdtest.Reading{"likely": mcpdtest.Likely(), "other": mcpdtest.Other()} {
		var requests int
		onFakeClock(t, name, func(t *testing.T, h *homelab) {
			h.SetReading(reading)
			h.run(t.Context())
			requests = len(h.sentAt)
		})
		for n := 1; n <= requests; n++ {
			onFakeClock(t, fmt.Sprint(name, " ", n), func(t *testing.T, h *homelab) {
				h.SetReading(reading)
				test(t, h, n)
			})
		}
	}
}

func TestAnInterruptAtAnyRequestLeavesNoRow(t *testing.T) {
	forEachRequest(t, func(t *testing.T, h *homelab, n int) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		h.wrap = func(*call) {
			if len(h.sentAt) == n {
				interrupt()
			}
		}
		h.run(ctx)
		h.assertClean()
		assert.Empty(t, h.with(fails))
		assert.LessOrEqual(t, len(h.sentAt), n+6, "only the cleanup follows")
		assert.Equal(t, strings.Contains(h.output, "interrupted"), h.status == incomplete)
	})
}

func TestALostReplyToAnyRequestLeavesNoRow(t *testing.T) {
	forEachRequest(t, func(t *testing.T, h *homelab, n int) {
		h.wrap = func(c *call) {
			if len(h.sentAt) == n {
				c.pass()
				c.err = net.ErrClosed
			}
		}
		h.run(t.Context())
		h.assertClean()
		assert.Empty(t, h.with(fails))
	})
}

func TestAnInterruptWaitsForASlowCreate(t *testing.T) {
	onFakeClock(t, "and then deletes its row", func(t *testing.T, h *homelab) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		h.Inject(mcpdtest.Fault{Op: mcpdtest.Create, Do: interrupt, Delay: 10 * time.Second})
		h.run(ctx)
		assert.Equal(t, 201, h.Requests(mcpdtest.Create)[0].Status)
		assert.Len(t, h.Writes(), 2)
		h.assertClean()
	})
}

func TestAPanicLeavesNoRow(t *testing.T) {
	onFakeClock(t, "in an inference", func(t *testing.T, h *homelab) {
		h.wrap = on(infers, func(*call) { panic("a bug") })
		assert.Panics(t, func() { h.run(t.Context()) })
		assert.NotEmpty(t, h.Writes())
		assert.Len(t, h.Rows(), 2)
	})
}

func TestRowsThatMayBeLeftBehindAreNamed(t *testing.T) {
	for name, c := range map[string]struct {
		wrap   func(*call)
		says   string
		status int
	}{
		"a delete does nothing": {on(deletes, answering(204, "")), "still there after a delete", failed},
		"a delete is forbidden": {on(deletes, answering(403, `{"error":"Forbidden"}`)), "HTTP 403", incomplete},
		"a create never ends":   {on(creates, answering(504, "")), "may still appear", incomplete},
		"mcpd goes down":        {on(infers, func(c *call) { c.Inject(mcpdtest.Fault{Drop: true}) }), "unreachable", incomplete},
		"new rows are hidden": {on(creates, func(c *call) {
			c.pass()
			c.Edit(c.body["name"].(string), func(row *mcpdtest.Row) { row.Hidden = true })
		}), "HTTP 403", failed},
	} {
		onFakeClock(t, name, func(t *testing.T, h *homelab) {
			h.wrap = c.wrap
			h.run(t.Context())
			assert.Equal(t, c.status, h.status)
			assert.Regexp(t, `Delete them in mcpd:\n  zz-trial-\S+: .*`+c.says, h.output)
		})
	}
}
