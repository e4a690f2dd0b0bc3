package tiers

import (
	"context"
	"sync"
	"time"
)

const (
	// maxProbes bounds the inferences that are under way at once.
	maxProbes = 8
	// maxRows bounds the rows that are being checked at once. One that has failed waits a second for its next try.
	maxRows = 256
)

// CheckReport says whether the rows answer.
type CheckReport struct {
	OK     bool     `json:"ok"`
	Checks []Check  `json:"checks"`
	Notes  []string `json:"notes,omitempty" jsonschema:"what is worth knowing, but fails no check"`
}

// Check says whether one row answers.
type Check struct {
	Check      string   `json:"check" jsonschema:"fast, heavy, or gate for the row that ranks prompts for a project with no pin"`
	Projects   []string `json:"projects,omitempty" jsonschema:"the projects that name this row and model"`
	Tier       string   `json:"tier,omitempty"`
	OK         bool     `json:"ok"`
	Cause      string   `json:"cause" jsonschema:"ok, or why not, such as starting, unknown_model or empty_tier"`
	Name       string   `json:"name"`
	Model      string   `json:"model"`
	AnsweredBy string   `json:"answeredBy,omitempty" jsonschema:"the model that the reply named, if it is not the row's"`
	Can        []string `json:"can,omitempty" jsonschema:"the abilities that were asked for and shown"`
	LatencyMs  int64    `json:"latencyMs" jsonschema:"how long the inference took"`
	Problem    string   `json:"problem,omitempty"`
	Fix        string   `json:"fix,omitempty"`

	Latency time.Duration `json:"-"`
	Ended   time.Time     `json:"-"`
	problem problem
}

func (c Check) with(p problem) Check {
	c.problem, c.Cause, c.Problem, c.Fix = p, p.cause, p.what, p.fix
	return c
}

// Check probes the row of each tier, and the gate's. With all, it also probes every other candidate, and each row and
// model that a project names. Its error is a Failure.
func (t *Tiers) Check(ctx context.Context, all bool) (CheckReport, error) {
	checker := t.NewChecker(all, func(_, _ Check) {})
	checker.Start(ctx)
	if checker.Wait(); ctx.Err() != nil {
		return CheckReport{Checks: []Check{}}, context.Cause(ctx)
	}
	return checker.Report()
}

// Checker runs checks, and holds the latest result of each entry. The check command starts it once, and watch on a timer.
type Checker struct {
	tiers    *Tiers
	all      bool
	onResult func(was, now Check)
	probing  sync.WaitGroup
	slots    chan struct{}

	mu      sync.Mutex
	entries []entry
	notes   []string
	waiting map[target][]entry
	running map[target]context.CancelFunc
	latest  map[entryID]Check
}

// entryID stays the same from one check to the next. A tier's and the gate's do so also when their row changes.
type entryID struct{ check, row, model string }

func (e entry) id() entryID {
	if e.check == Other {
		return entryID{Other, e.target.row.Name, ""}
	}
	return entryID{e.check, e.users.Row, e.users.Model}
}

// NewChecker returns a checker that calls onResult with each entry's last result and its new one.
func (t *Tiers) NewChecker(all bool, onResult func(was, now Check)) *Checker {
	return &Checker{tiers: t, all: all, onResult: onResult, slots: make(chan struct{}, maxRows), running: map[target]context.CancelFunc{}}
}

// Start finds out what to probe, and starts each probe that is not still running. It does not wait for them, so a slow
// model holds up no other. It returns what is worth knowing but fails no check.
func (c *Checker) Start(ctx context.Context) (notes []string) {
	entries, notes := c.tiers.survey(ctx, c.all)
	if ctx.Err() != nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	earlier := c.latest
	c.entries, c.notes, c.waiting, c.latest = entries, notes, map[target][]entry{}, map[entryID]Check{}
	for _, e := range entries {
		if was, ok := earlier[e.id()]; ok {
			c.latest[e.id()] = was
		}
		if e.target == (target{}) {
			c.record(e, Check{}.with(e.problem))
		} else if c.waiting[e.target] = append(c.waiting[e.target], e); c.running[e.target] == nil {
			c.probe(ctx, e.target)
		}
	}
	for target, stop := range c.running {
		if c.waiting[target] == nil { // the row has changed, so its answer would be out of date
			stop()
			delete(c.running, target)
		}
	}
	return notes
}

func (c *Checker) probe(ctx context.Context, target target) {
	ctx, stop := context.WithCancel(ctx)
	c.running[target] = stop
	c.probing.Go(func() {
		defer stop()
		if target.fills == "" { // the tiers never queue behind other rows
			c.slots <- struct{}{}
			defer func() { <-c.slots }()
		}
		result := c.tiers.probe(ctx, target)
		c.mu.Lock()
		defer c.mu.Unlock()
		if ctx.Err() != nil {
			return
		}
		delete(c.running, target)
		for _, e := range c.waiting[target] {
			c.record(e, result)
		}
	})
}

func (c *Checker) record(e entry, probed Check) {
	was, now := c.latest[e.id()], e.result(probed)
	now.Ended = time.Now()
	c.latest[e.id()] = now
	c.onResult(was, now)
}

// Wait returns once no probe is running.
func (c *Checker) Wait() { c.probing.Wait() }

// Report gives the latest results. It leaves out an entry whose first probe has not ended. Its error is a Failure.
func (c *Checker) Report() (CheckReport, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	report, wrong := CheckReport{Notes: c.notes}, Failure{}
	for _, e := range c.entries {
		result, ok := c.latest[e.id()]
		if !ok {
			continue
		}
		if report.Checks = append(report.Checks, result); !result.OK {
			wrong.add(result.problem)
		}
	}
	report.OK = wrong.Status == Fine
	return report, wrong.orNil()
}
