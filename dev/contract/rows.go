package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// This file tries the points about rows and projects.

const noSource = "no row fills the fast tier, so there is none to copy or to ask. Create one, or use a token that can view it"

func (l *lab) list(ctx context.Context) finding {
	var err error
	if l.rows, err = l.client.List(ctx); err != nil {
		return l.judge(err)
	}
	pick := resolver.Pick(l.rows, mcpd.Fast, resolver.Preference(mcpd.Fast))
	if !pick.Found {
		return ok.because("rows: %d", len(l.rows))
	}
	l.source = l.rows[slices.IndexFunc(l.rows, func(row mcpd.Row) bool { return row.ID == pick.ID })]
	// An error from mcpd may quote the copy that we send.
	var extraConfig any
	_ = json.Unmarshal(l.source.ExtraConfig, &extraConfig) // it is JSON or empty
	redact.Add(ctx, []any{extraConfig, l.source.URL})
	return ok.because("rows: %d, and %q fills the fast tier", len(l.rows), l.source.Name)
}

func (l *lab) noToken(ctx context.Context) finding {
	stranger, err := mcpd.New(mcpd.Config{URL: l.client.URL(), Transport: l.wire})
	if err == nil {
		_, err = stranger.List(ctx)
	}
	switch mcpd.KindOf(err) {
	case mcpd.TokenRefused:
		return ok.because("HTTP 401")
	case mcpd.Forbidden:
		return differs.because("HTTP 403")
	}
	if err == nil {
		return differs.because("it lists the rows without a token")
	}
	return l.judge(err)
}

func (l *lab) projects(ctx context.Context) finding {
	projects, err := l.client.Projects(ctx)
	if kind := mcpd.KindOf(err); kind == mcpd.Forbidden || kind == mcpd.TokenRefused {
		return notTried.because("the token lacks view:projects, so the product cannot see which rows projects use")
	} else if err != nil {
		return l.judge(err)
	}
	all := len(projects)
	naming := slices.DeleteFunc(projects, func(p mcpd.Project) bool { return p.LlmProvider == "" })
	return ok.because("projects: %d, with an llmProvider: %d", all, len(naming))
}

func (l *lab) create(ctx context.Context) finding {
	if l.source.ID == "" {
		return unclear.because(noSource)
	}
	if l.tier = l.safeTier(); l.tier == "" {
		return unclear.because("a trial row would win either tier. Put the fast tier's row in your services' preference list and in MCPCTL_LLM_PREFER_FAST")
	}
	// The keyless row goes first: if mcpd cannot keep a row private, it never gets a public row with the key.
	var err error
	if l.keyless, err = l.createRow(ctx, "nokeys", l.keylessCopy()); err == nil {
		l.copied, err = l.createRow(ctx, "copied", l.copyOfSource())
	}
	if err != nil {
		return l.judge(err)
	}
	l.statuses = append(l.statuses, l.wire.last(http.MethodPost).status)
	return ok.because("it stored each field, and accepted _skipAuthCheck")
}

func (l *lab) get(ctx context.Context) finding {
	for _, address := range []string{l.copied.ID, l.copied.Name} {
		row, err := l.client.Get(ctx, address)
		if err != nil {
			return l.judge(err)
		}
		if row.ID != l.copied.ID || len(row.Differs(l.copied.Fields())) > 0 {
			return fails.because("the row that it returned is not the one that was created")
		}
	}
	return ok.because("both return the row")
}

func (l *lab) listed(ctx context.Context) finding {
	rows, err := l.client.List(ctx)
	if err != nil {
		return l.judge(err)
	}
	// With the source, this also notices a page that holds only the newest rows.
	for _, want := range []mcpd.Row{l.source, l.keyless, l.copied} {
		i := slices.IndexFunc(rows, func(row mcpd.Row) bool { return row.ID == want.ID })
		if i < 0 {
			return fails.because("%q is missing from the list", want.Name)
		}
		if lost := rows[i].Differs(want.Fields()); len(lost) > 0 && want.Trial() {
			return fails.because("the list does not show a row's %v", lost)
		}
	}
	return ok.because("rows: %d, with both new ones", len(rows))
}

func (l *lab) unique(ctx context.Context) finding {
	again := l.keylessCopy()
	again.Fields[mcpd.FieldDescription] = description + " Its name was taken."
	row, err := l.createRow(ctx, "nokeys", again)
	switch {
	case row.ID != "":
		l.keyless = row
		return fails.because("it accepted a second create, so a create could overwrite someone else's row")
	case mcpd.KindOf(err) == mcpd.Conflict:
		return ok.because("HTTP 409")
	}
	return harmless(l.judge(err))
}

func (l *lab) update(ctx context.Context) finding {
	if err := l.updateRow(ctx, &l.copied, mcpd.Fields{mcpd.FieldDescription: description + " It has been updated."}); err != nil {
		return l.judge(err)
	}
	l.statuses = append(l.statuses, l.wire.last(http.MethodPut).status)
	return ok.because("the other fields stayed")
}

func (l *lab) extraConfig(ctx context.Context) finding {
	for _, key := range []string{"trialFirst", "trialSecond"} {
		if err := l.updateRow(ctx, &l.keyless, mcpd.Fields{mcpd.FieldExtraConfig: object{key: true}}); err != nil {
			return l.judge(err)
		}
	}
	if strings.Contains(l.wire.last(http.MethodPut).body, `"trialFirst":null`) {
		return ok.because("merged, and null removes a key")
	}
	return ok.because("replaced")
}

func (l *lab) clearURL(ctx context.Context) finding {
	if l.keyless.URL == "" {
		return notTried.because("the fast tier's row has no url to clear")
	}
	if err := l.updateRow(ctx, &l.keyless, mcpd.Fields{mcpd.FieldURL: nil}); err != nil {
		return l.judge(err)
	}
	if strings.Contains(l.wire.last(http.MethodPut).body, `"url":null`) {
		return ok.because("by null")
	}
	return ok.because(`by ""`)
}

func (l *lab) changeType(ctx context.Context) finding {
	other := "vllm"
	if l.keyless.Type == other {
		other = "openai"
	}
	switch err := l.updateRow(ctx, &l.keyless, mcpd.Fields{mcpd.FieldType: other}); {
	case err == nil:
		return differs.because("it changed the type")
	case mcpd.KindOf(err) == mcpd.Ignored:
		return ok.because("it accepts the write and keeps the type")
	case mcpd.KindOf(err) == mcpd.BadRequest:
		return ok.because("it refuses the write")
	default:
		return l.judge(err)
	}
}

func (l *lab) rename(ctx context.Context) finding {
	name := l.prefix + "rename"
	status := l.send(ctx, http.MethodPut, l.keyless.ID, fmt.Sprintf(`{"name":%q}`, name))
	row, err := l.client.Get(ctx, l.keyless.ID)
	switch err = l.checkSafe(row, err); {
	case err != nil:
		return l.judge(err)
	case row.Name == name:
		l.made[l.keyless.ID] = name
		return differs.because("it renamed the row")
	case status == 0 || status == http.StatusTooManyRequests || status >= http.StatusBadGateway:
		return unclear.because("the write may not have reached mcpd")
	}
	return ok.because("HTTP %d, and the name stayed", status)
}

func (l *lab) delete(ctx context.Context) finding {
	found, err := l.client.Delete(ctx, l.keyless.ID)
	if err != nil {
		return l.judge(err)
	} else if !found {
		return fails.because("it does not find a row that it has just created")
	}
	l.statuses = append(l.statuses, l.wire.last(http.MethodDelete).status)
	if _, err = l.client.Get(ctx, l.keyless.ID); err == nil {
		return fails.because("it accepted the delete, and the row is still there")
	}
	if delete(l.made, l.keyless.ID); !mcpd.IsNotFound(err) {
		return l.judge(err)
	}
	return ok.because("the row then gets 404")
}

func (l *lab) successStatuses(context.Context) finding {
	return ok.because("create %d, update %d, delete %d", l.statuses[0], l.statuses[1], l.statuses[2])
}

func (l *lab) private(ctx context.Context) finding {
	w := l.keylessCopy()
	w.Private = true
	_, err := l.createRow(ctx, "hidden", w)
	if err == nil {
		return ok.because("the row is private")
	}
	if slices.ContainsFunc(l.rows, func(row mcpd.Row) bool { return row.Private() }) {
		return l.judge(err)
	}
	return harmless(l.judge(err)) // the provider makes a private row only as the copy of one
}
