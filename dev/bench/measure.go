package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// side is one thing to time. Only run is timed.
type side struct {
	prepare, run, after func()
}

func (s side) once() time.Duration {
	if s.prepare != nil {
		s.prepare()
	}
	start := time.Now()
	s.run()
	took := time.Since(start)
	if s.after != nil {
		s.after()
	}
	return took
}

// takeTurns times each side once a round, after a round to warm up, and returns each side's times.
func takeTurns(rounds int, sides ...side) [][]time.Duration {
	times := make([][]time.Duration, len(sides))
	for round := range rounds + 1 {
		for turn := range sides {
			i := (round + turn) % len(sides) // so that no side always follows the same one
			if took := sides[i].once(); round > 0 {
				times[i] = append(times[i], took)
			}
		}
	}
	return times
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func ratio(a, b []time.Duration) float64 { return float64(median(a)) / float64(median(b)) }

// added is the median of what a takes over b, round by round.
func added(a, b []time.Duration) time.Duration {
	extra := make([]time.Duration, len(a))
	for i := range a {
		extra[i] = a[i] - b[i]
	}
	return median(extra)
}

func ms(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// peakMemory runs f and returns the largest resident size of any process of this program. It needs Linux's /proc,
// since the engine, and not this process, is the plugin's parent.
func peakMemory(program string, f func()) string {
	done, peak := make(chan struct{}), make(chan int)
	go func() {
		most := 0
		for {
			links, _ := filepath.Glob("/proc/[0-9]*/exe")
			for _, link := range links {
				if target, _ := os.Readlink(link); target == program {
					most = max(most, peakKiB(filepath.Dir(link)))
				}
			}
			select {
			case <-done:
				peak <- most
				return
			case <-time.After(200 * time.Microsecond):
			}
		}
	}()
	func() { defer close(done); f() }()
	return megabytes(<-peak)
}

var highWater = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peakKiB returns the largest resident size so far of the process with this folder in /proc, or 0.
func peakKiB(process string) (size int) {
	status, _ := os.ReadFile(filepath.Join(process, "status"))
	if found := highWater.FindSubmatch(status); found != nil {
		size, _ = strconv.Atoi(string(found[1]))
	}
	return size
}

func megabytes(kiB int) string {
	if kiB > 0 {
		return fmt.Sprintf("%.0f MB", float64(kiB)*1024/1e6)
	}
	return "-"
}
