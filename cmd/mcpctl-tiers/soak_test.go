//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func (a *agent) residentKiB() int {
	out, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(a.process.Process.Pid)).Output()
	require.NoError(a.t, err)
	size, err := strconv.Atoi(strings.TrimSpace(string(out)))
	require.NoError(a.t, err)
	return size
}

// goroutines ends the server with a dump of its goroutines, and counts all but the runtime's own.
func (a *agent) goroutines() (count int) {
	require.NoError(a.t, a.process.Process.Signal(syscall.SIGQUIT))
	_ = a.Wait() // it ends by the signal
	for _, state := range regexp.MustCompile(`(?m)^goroutine \d+ .*\[(.*)\]:$`).FindAllStringSubmatch(a.log(), -1) {
		if !strings.Contains(state[1], "GC") && !strings.Contains(state[1], "idle") {
			count++
		}
	}
	return count
}

// soak makes calls in rounds of 100. Each round has seeded faults, and every tenth a restart of mcpd.
func soak(h *homelab, a *agent, fromRound, toRound int) (failed int64) {
	var failures atomic.Int64
	for round := fromRound; round < toRound; round++ {
		r := rand.New(rand.NewPCG(uint64(round), 0))
		faults := []mcpdtest.Fault{
			{Drop: true}, {Status: 500}, {Status: 503}, {Status: 401}, {Status: 429}, {Status: 200}, {Status: 200, Body: "[]"},
			{Status: 404, Body: "<html>"}, {Op: mcpdtest.Infer, Status: 200, Body: `{"choices":[{"message":{"content":""}}]}`},
		}
		if round%10 == 5 {
			faults = []mcpdtest.Fault{{Hang: true}}
		}
		for range 4 {
			fault := faults[r.IntN(len(faults))]
			fault.Skip, fault.Times = r.IntN(60), 1
			h.Inject(fault)
		}
		var callers sync.WaitGroup
		if round%10 == 0 {
			callers.Go(func() { assert.NoError(h.t, h.Restart()) })
		}
		for range 10 {
			kinds := r.Perm(10)
			callers.Go(func() {
				for _, kind := range kinds {
					tool, arguments, want := "resolve_tier", args{"tier": "heavy"}, `"name":"vllm-think"`
					switch {
					case kind == 0:
						arguments, want = args{"tier": "medium"}, "never a success"
					case kind == 1:
						tool, arguments, want = "check_tiers", nil, `],"ok":true}`
					case kind < 5:
						tool, arguments, want = "ask_tier", args{"tier": "fast", "prompt": fmt.Sprint(round)}, "An answer from flash."
					}
					if text, isError := a.call(tool, arguments); !isError {
						assert.Contains(h.t, text, want, "an unflagged failure")
					} else if kind != 0 {
						failures.Add(1)
					}
				}
			})
		}
		callers.Wait()
		h.Heal()
		h.ClearLog()
	}
	return failures.Load()
}

func TestSoak(t *testing.T) {
	h := newHomelab(t)
	flags := []string{"--timeout", "190ms", "--model-timeout", "190ms"} // too short for a pause, so that faults show
	short := h.agent(flags...)
	soak(h, short, 0, 10)
	goroutinesEarly := short.goroutines()

	a := h.agent(flags...)
	failed := soak(h, a, 0, 20)
	memoryEarly := a.residentKiB()
	failed += soak(h, a, 20, 100)
	memoryLate := a.residentKiB()
	assert.Len(t, logLines(t, a.log()), 10_000)
	goroutinesLate := a.goroutines()

	t.Logf("%d calls met a fault; memory %d -> %d KiB; goroutines %d -> %d", failed, memoryEarly, memoryLate, goroutinesEarly, goroutinesLate)
	assert.Greater(t, failed, int64(100), "the faults bit")
	assert.Less(t, failed, int64(8000), "and calls worked between them")
	assert.Less(t, memoryLate, memoryEarly+8<<10)
	assert.Positive(t, goroutinesEarly)
	assert.LessOrEqual(t, goroutinesLate, goroutinesEarly+32, "at most the idle connections differ")
}
