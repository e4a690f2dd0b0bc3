package measure_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpctl/pulumi-mcpctl/internal/measure"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

func TestRead(t *testing.T) {
	const s = time.Second
	start, subject := time.Unix(1e9, 0), measure.Subject{Row: "a"}
	at := func(when time.Duration, kind mcpd.Kind) measure.Measurement {
		m := measure.Measurement{Try: measure.Try{Subject: subject, Began: start.Add(when)}, Ended: start.Add(when)}
		if kind != "" {
			m.Err = &mcpd.Error{Kind: kind}
		}
		return m
	}
	alone := func(m measure.Measurement) measure.Measurement { m.Alone = true; return m }
	asking := func(m measure.Measurement) measure.Measurement {
		m.Err = &mcpd.Error{Kind: m.Kind(), RetryAfter: 30 * s}
		return m
	}
	type tries = []measure.Measurement
	patient := measure.Rule{Limit: time.Minute, Patience: time.Minute}
	for name, c := range map[string]struct {
		tries       tries
		rule        measure.Rule
		state       measure.State
		down, alone bool
		due         time.Duration
	}{
		"an answer":                      {tries: tries{at(0, "")}, state: measure.Answered},
		"one failure":                    {tries: tries{at(0, mcpd.UnknownModel)}, due: s},
		"a failure, then an answer":      {tries: tries{at(0, mcpd.BadKey), at(s, "")}, state: measure.Answered},
		"twice within a second":          {tries: tries{at(0, mcpd.Starting), at(s/2, mcpd.Starting)}, due: 3 * s / 2},
		"twice":                          {tries: tries{at(0, mcpd.UnknownModel), at(s, mcpd.UnknownModel)}, rule: patient, state: measure.Failed, down: true},
		"once, after a timeout of proxy": {tries: tries{at(0, mcpd.Unavailable), at(s, mcpd.Starting)}, due: 2 * s},
		"failed twice, beside others":    {tries: tries{at(0, mcpd.Failed), at(s, mcpd.Failed)}, due: 2 * s, alone: true},
		"failed again alone":             {tries: tries{at(0, mcpd.Failed), alone(at(s, mcpd.Failed))}, state: measure.Failed, down: true, alone: true},
		"another model has the slot":     {tries: tries{at(0, mcpd.SlotTaken), alone(at(s, mcpd.SlotTaken))}, rule: patient, due: s + 400*time.Millisecond, alone: true},
		"refused by mcpd twice":          {tries: tries{at(0, mcpd.Forbidden), at(s, mcpd.Forbidden)}, state: measure.Failed},
		"starting":                       {tries: tries{at(0, mcpd.Starting), at(s, mcpd.Starting)}, rule: patient, due: s + 400*time.Millisecond},
		"starting for too long":          {tries: tries{at(0, mcpd.Starting), at(60*s, mcpd.Starting)}, rule: patient, state: measure.Failed, down: true},
		"starting, with a Retry-After":   {tries: tries{asking(at(0, mcpd.Starting))}, rule: patient, due: s / 5},
		"busy, with a Retry-After":       {tries: tries{asking(at(0, mcpd.Unavailable))}, rule: patient, due: 30 * s},
		"limited past all patience":      {tries: tries{asking(at(0, mcpd.RateLimited))}, state: measure.Failed},
		"unknown during a rollout":       {tries: tries{at(0, mcpd.UnknownModel), at(s, mcpd.UnknownModel)}, rule: measure.Rule{UnknownFor: 20 * s}, due: s + 400*time.Millisecond},
		"no answer in time":              {tries: tries{at(0, mcpd.NoAnswer)}, rule: patient, state: measure.Failed},
		"a panic":                        {tries: tries{{Try: measure.Try{Subject: subject}, Err: errors.New("panic")}}, state: measure.Failed},
		"another failure each time": {
			tries: tries{at(0, mcpd.Starting), at(s, mcpd.Forbidden), at(2*s, mcpd.Starting), at(3*s, mcpd.Forbidden), at(4*s, mcpd.Starting)}, state: measure.Failed,
		},
	} {
		log := measure.Log{}
		for _, m := range c.tries {
			log.End(m)
		}
		r := log.Read(subject, c.rule)
		assert.Equal(t, []any{c.state, c.down, c.alone, c.due > 0}, []any{r.State, r.Down, r.Try.Alone, r.Wants}, name)
		if r.Wants {
			assert.Equal(t, c.due, r.Due.Sub(start), name)
		}
	}
}
