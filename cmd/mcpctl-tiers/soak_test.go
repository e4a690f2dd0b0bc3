//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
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

// soak makes calls in rounds of 100, each round with seeded faults. No fault depends on time: each either fails its
// call at once, or is put right by the next try.
func soak(h *homelab, a *agent, fromRound, toRound int) (failed int64) {
	faults := []mcpdtest.Fault{
		{Op: mcpdtest.Infer, Row: "vllm-current", Drop: true}, {Status: 500}, {Status: 401}, {Status: 200}, {Status: 200, Body: "[]"},
		{Status: 429, Header: http.Header{"Retry-After": {"3600"}}}, {Status: 404, Body: "<html>"},
		{Op: mcpdtest.Infer, Status: 200, Body: `{"choices":[{"message":{"content":""}}]}`},
	}
	var failures atomic.Int64
	for round := fromRound; round < toRound; round++ {
		r := rand.New(rand.NewPCG(uint64(round), 0))
		for range 4 {
			fault := faults[r.IntN(len(faults))]
			fault.Skip, fault.Times = r.IntN(20), 1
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

var patient = []string{"--timeout", "1m"}

// logged counts the calls that a log holds, or says that it dropped.
func logged(t *testing.T, log string) (calls, dropped int) {
	for _, line := range logLines(t, log) {
		if dropped += line.Dropped; line.Dropped == 0 {
			calls++
		}
	}
	return calls, dropped
}

func TestSoak(t *testing.T) {
	h := newHomelab(t)
	short := h.agent(patient...)
	soak(h, short, 0, 10)
	goroutinesEarly := short.goroutines()

	a := h.agent(patient...)
	failed := soak(h, a, 0, 20)
	memoryEarly := a.residentKiB()
	failed += soak(h, a, 20, 100)
	memoryLate, goroutinesLate := a.residentKiB(), a.goroutines()

	t.Logf("%d calls met a fault; memory %d -> %d KiB; goroutines %d -> %d", failed, memoryEarly, memoryLate, goroutinesEarly, goroutinesLate)
	assert.Greater(t, failed, int64(100), "the faults bit")
	assert.Less(t, failed, int64(2000), "and calls worked between them")
	assert.Less(t, memoryLate, memoryEarly+8<<10)
	assert.Positive(t, goroutinesEarly)
	assert.LessOrEqual(t, goroutinesLate, goroutinesEarly+32, "at most the idle connections differ")
}

func TestSoakWithStderrUnread(t *testing.T) {
	h := newHomelab(t)
	stderr, w, err := os.Pipe()
	require.NoError(t, err)
	a := h.agentLoggingTo(w, patient...)
	require.NoError(t, w.Close())
	assert.Less(t, soak(h, a, 0, 50), int64(1000))

	var log strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if log.WriteString(lines.Text() + "\n"); strings.Contains(lines.Text(), `"dropped"`) {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			break
		}
	}
	calls, dropped := logged(t, log.String())
	assert.Positive(t, calls)
	assert.Greater(t, dropped, 3000, "the count comes once stderr is read")
}

func TestALineOfManySmallValuesTakesUnder200MB(t *testing.T) {
	const nearLimit = 7<<20 - 200
	many := func(size int) string { return "[" + strings.Repeat("{},", size/3) + "0]" }
	call := func(params string) string {
		return `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"resolve_tier",` + params + `}}`
	}
	var names strings.Builder
	for i := int64(0); names.Len() < nearLimit; i++ {
		fmt.Fprintf(&names, `%q:0,`, strconv.FormatInt(i, 36))
	}
	for want, line := range map[string]string{
		"limit of 7 MiB": many(15 << 20), "batches": many(nearLimit), "limit of 256 KiB": call(`"_meta":{"a":` + many(nearLimit) + `}`),
		"expected a string": call(`"arguments":{"tier":` + many(nearLimit) + `}`), "no such parameter": call(`"arguments":{` + names.String() + `"":0}`),
	} {
		cmd := newHomelab(t).command("mcp")
		stdin, inErr := cmd.StdinPipe()
		stdout, outErr := cmd.StdoutPipe()
		require.NoError(t, errors.Join(inErr, outErr, cmd.Start()))
		replies := bufio.NewScanner(stdout)
		for _, line := range []string{`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`, line} {
			_, err := fmt.Fprintln(stdin, line)
			require.NoError(t, err)
			require.True(t, replies.Scan())
		}
		assert.Contains(t, replies.Text(), want)
		size := (&agent{t: t, process: cmd}).residentKiB() << 10 // Go gives freed memory back slowly, so this is near the peak
		t.Logf("%s: %d MB", want, size/1e6)
		assert.Less(t, size, 200_000_000, want)
		require.NoError(t, errors.Join(stdin.Close(), cmd.Wait()))
	}
}

func TestAClosedStderrDoesNotEndTheServer(t *testing.T) {
	h := newHomelab(t)
	stderr, w, err := os.Pipe()
	require.NoError(t, errors.Join(err, stderr.Close()))
	a := h.agentLoggingTo(w, patient...)
	assert.Less(t, soak(h, a, 1, 3), int64(40))
	assert.NoError(t, a.Close(), "it ends by itself, with status 0")
}
