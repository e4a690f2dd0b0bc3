package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// lab is the state of one run. Points use the product's own client, so a point fails only if the product would.
type lab struct {
	client *mcpd.Client
	wire   *wire
	// stopped says why no further point may be tried, once that is so.
	stopped string

	rows   []mcpd.Row // as listed at the start
	source mcpd.Row   // the fast tier's row

	prefix string            // starts the name of each trial row of this run
	tier   mcpd.Tier         // of the trial rows
	made   map[string]string // the names of the trial rows to delete, by id
	unsure map[string]bool   // the names whose create got no clear answer
	// copied holds all that the source holds, and takes the inferences. keyless has no key and no extraConfig, so an
	// edit of its url or type cannot send a secret to another server.
	copied, keyless mcpd.Row

	statuses []int      // of the create, the update and the delete
	ping     mcpd.Reply // the source's answer
	refusal  error      // of a model that does not exist
}

func newLab(config mcpd.Config) (l *lab, err error) {
	l = &lab{
		wire: &wire{network: config.Transport}, made: map[string]string{}, unsure: map[string]bool{},
		// With a suffix of six letters, a name has the shape and length of the provider's trial names.
		prefix: mcpd.TrialPrefix + "contra-" + strings.ToLower(rand.Text()[:6]) + "-u",
	}
	config.Transport = l.wire
	l.client, err = mcpd.FromEnv(config)
	return l, err
}

// result is how a point came out.
type result string

const (
	ok       result = "ok"
	differs  result = "differs" // from the contract, but the product copes
	fails    result = "FAILS"
	unclear  result = "unclear" // something other than the contract got in the way
	notTried result = "not tried"
)

// finding is a result, with what this mcpd did or why the point was not tried.
type finding struct {
	result result
	text   string
}

func (r result) because(format string, args ...any) finding {
	return finding{r, fmt.Sprintf(format, args...)}
}

// harmless is for a way of breaking a point that the product copes with.
func harmless(f finding) finding {
	if f.result == fails {
		f.result = differs
	}
	return f
}

// tryAll returns a finding for each point, by id.
func (l *lab) tryAll(ctx context.Context) map[string]finding {
	found := map[string]finding{}
	for _, p := range points {
		unmet := slices.IndexFunc(p.needs, func(id string) bool { return found[id].result != ok })
		var f finding
		switch {
		case p.try == nil:
			f = notTried.because("%s", p.whyNot)
		case ctx.Err() != nil:
			f = unclear.because("the run was interrupted")
		case l.stopped != "":
			f = unclear.because("the run stopped, because %s", l.stopped)
		case unmet >= 0:
			f = notTried.because("it first needs: %s", pointByID(p.needs[unmet]).claim)
		default:
			if f = p.try(l, ctx); f.result != ok && ctx.Err() != nil {
				f = unclear.because("the run was interrupted")
			}
		}
		if p.depends == no {
			f = harmless(f)
		}
		found[p.id] = f
	}
	return found
}

// judge turns a failed request into a finding. An outage, or a lack of permission or credit, says nothing of the contract.
func (l *lab) judge(err error) finding {
	kind := mcpd.KindOf(err)
	switch kind {
	case mcpd.Unreachable:
		l.stopped = "mcpd is unreachable"
	case mcpd.TokenRefused:
		l.stopped = "mcpd refused the token"
	}
	if kind.Temporary() || kind == mcpd.TokenRefused || kind == mcpd.Forbidden || kind == mcpd.NoCredit {
		return unclear.because("%s", describe(err))
	}
	return fails.because("%s", describe(err))
}

// describe gives an error without mcpd's address. The client has already masked the secrets in it.
func describe(err error) string {
	if e := mcpd.Details(err); e.Status != 0 {
		return fmt.Sprintf("HTTP %d: %s", e.Status, e.Message)
	}
	return err.Error()
}
