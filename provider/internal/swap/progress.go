package swap

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/measure"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
)

const progressEvery = 5 * time.Second

// progress shows what the run is waiting for. The line is short, since Pulumi puts the resource and its status before it.
type progress struct {
	what atomic.Value
	stop func()
}

func (p *progress) set(what string) { p.what.Store(what) }

func (r *run) showProgress() *progress {
	start, done := time.Now(), make(chan struct{})
	var showing sync.WaitGroup
	p := &progress{stop: func() { close(done); showing.Wait() }}
	showing.Go(func() {
		for next := time.Second; ; next = progressEvery - time.Since(start)%progressEvery {
			select {
			case <-done:
				return
			case <-time.After(next):
				r.say.Progress(fmt.Sprintf("%s (%s of %s)", p.what.Load(), short(time.Since(start)), short(r.goal.VerifyTimeout)))
			}
		}
	})
	return p
}

func (r *run) waitingFor(v verdict) string {
	var waiting []string
	checking := ""
	for i, row := range v.Rows {
		label := redact.Cut(r.plan.Steps[i].Label, 24)
		if names := row.checking(); len(names) > 0 {
			checking = cmp.Or(checking, "checking "+names[0]+" on "+label)
		} else if row.Wanted.State != measure.Answered {
			waiting = append(waiting, label)
		}
	}
	switch {
	case v.Switch:
		return "writing the rows"
	case v.Gateway.State == measure.Open:
		return "waiting for the gateway"
	case len(v.Faults) == 0 && checking != "":
		return checking
	case len(v.Faults) > 0 || len(waiting) == 0:
		return "waiting for the live rows"
	case len(waiting) == 1:
		return "waiting for " + waiting[0]
	}
	return "waiting for both rows"
}

// short gives 10m0s as 10m.
func short(d time.Duration) string {
	if d >= time.Second {
		d = d.Round(time.Second)
	}
	return strings.Replace(d.String(), "m0s", "m", 1)
}
