package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

const (
	description = "A trial copy of the fast tier's row, made by make test-mcpd. It can be deleted once that has ended."
	// createGrace is how long a create may go on after an interrupt. Without its answer, the row could appear after the cleanup.
	createGrace = 15 * time.Second
	// cleanupTimeout leaves time to wait out a rate limit more than once.
	cleanupTimeout = 5 * time.Minute
)

// safeTier returns a tier in which a real row wins against every trial row, or "" if there is none.
// Our resolver skips trial rows, but mcpctl's own does not.
func (l *lab) safeTier() mcpd.Tier {
	// Other users see a public trial row, but not a private row that would win against it.
	rows := slices.DeleteFunc(slices.Clone(l.rows), func(row mcpd.Row) bool { return row.Private() && !l.source.Private() })
	for _, tier := range []mcpd.Tier{mcpd.Fast, mcpd.Heavy} {
		prefer := resolver.Preference(tier)
		if pick := resolver.Pick(rows, tier, prefer); pick.Found && (pick.Name < mcpd.TrialPrefix || slices.Contains(prefer, pick.Name)) {
			return tier
		}
	}
	return ""
}

// copyOfSource describes a trial row: the source in a safe tier and in no pool.
func (l *lab) copyOfSource() mcpd.Write {
	fields := l.source.Fields()
	fields[mcpd.FieldTier], fields[mcpd.FieldPoolName], fields[mcpd.FieldDescription] = l.tier, nil, description
	return mcpd.Write{Fields: fields, SkipAuthCheck: true, Private: l.source.Private()}
}

func (l *lab) keylessCopy() mcpd.Write {
	w := l.copyOfSource()
	w.Fields[mcpd.FieldAPIKeyRef], w.Fields[mcpd.FieldExtraConfig] = nil, nil
	return w
}

// createRow makes a trial row, and records it for the cleanup.
func (l *lab) createRow(ctx context.Context, suffix string, w mcpd.Write) (mcpd.Row, error) {
	if ctx.Err() != nil {
		return mcpd.Row{}, context.Cause(ctx)
	}
	graceful, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(createGrace, cancel) })()

	name := l.prefix + suffix
	exists := slices.Contains(slices.Collect(maps.Values(l.made)), name)
	row, err := l.client.Create(graceful, name, w)
	if row.ID != "" && row.Name != name { // never edit or delete a row that may be someone else's
		l.unsure[name] = true
		return mcpd.Row{}, errors.New("the reply to a create holds a row of another name")
	}
	if row.ID != "" {
		l.made[row.ID] = name
	} else if mcpd.Details(err).MayHaveApplied && !exists {
		l.unsure[name] = true
	}
	return row, l.checkSafe(row, err)
}

// updateRow changes some fields of a trial row, and fails if any other field changes too.
func (l *lab) updateRow(ctx context.Context, row *mcpd.Row, change mcpd.Fields) error {
	sent := mcpd.Fields{mcpd.FieldTier: row.Tier, mcpd.FieldModel: row.Model} // as the provider sends them
	maps.Copy(sent, change)
	after, err := l.client.Update(ctx, row.ID, mcpd.Write{Fields: sent, SkipAuthCheck: true})
	if err = l.checkSafe(after, err); after.ID != row.ID {
		return cmp.Or(err, errors.New("the reply to an update holds another row"))
	}
	kept := row.Fields()
	maps.DeleteFunc(kept, func(field mcpd.Field, _ any) bool { _, isSent := sent[field]; return isSent })
	*row = after
	if lost := after.Differs(kept); err == nil && len(lost) > 0 {
		return fmt.Errorf("an update also changed %v, which it did not send", lost)
	}
	return err
}

// checkSafe stops the run if mcpd has stored a trial row in a way that could draw real calls or expose a private row.
func (l *lab) checkSafe(row mcpd.Row, err error) error {
	if row.ID == "" || row.Tier == l.tier && row.PoolName == "" && (row.Private() || !l.source.Private()) {
		return err
	}
	l.stopped = "a trial row was not safe to keep"
	return errors.New("mcpd did not keep a trial row in its tier, out of every pool, and as private as its source")
}

// removeTrialRows deletes this run's rows, also when ctx has ended. It returns a line for each that may be left.
func (l *lab) removeTrialRows(ctx context.Context, progress io.Writer) (left []string) {
	if len(l.made)+len(l.unsure) == 0 {
		return nil
	}
	_, _ = fmt.Fprintln(progress, "Deleting the trial rows.")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()

	problems := map[string]string{}
	for name := range l.unsure {
		if row, err := l.client.Get(ctx, name); err == nil && row.Name == name {
			l.made[row.ID] = name
		} else {
			problems[name] = "its create got no clear answer, and it may still appear"
		}
	}
	for id, name := range l.made {
		if found, err := l.client.Delete(ctx, id); err != nil {
			problems[name] = describe(err)
		} else if !found {
			problems[name] = "mcpd made it and now does not find it, so it may be hidden from the token"
		}
	}
	// An mcpd that breaks the contract may still hold a row, so look again and also try the name as its address.
	rows, _ := l.client.List(ctx) // if this fails, the answers above stand
	for _, row := range rows {
		if !strings.HasPrefix(row.Name, l.prefix) {
			continue
		}
		l.send(ctx, http.MethodDelete, row.ID, "")
		l.send(ctx, http.MethodDelete, row.Name, "")
		if _, err := l.client.Get(ctx, row.Name); mcpd.IsNotFound(err) {
			delete(problems, row.Name)
		} else if problems[row.Name] == "" {
			problems[row.Name] = "it is still there after a delete"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(problems)) {
		left = append(left, name+": "+problems[name])
	}
	return left
}
