// Package gateway says what a gateway's list of models means.
package gateway

import (
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// LiteLLM lists these among the models. They describe what a key may use.
var markers = []string{"no-default-models", "all-proxy-models", "all-team-models"}

type role int

const (
	base role = iota
	alias
	adapter
)

// Models is what a gateway lists.
type Models struct {
	names     []string // sorted, with no marker or wildcard
	roles     map[string]role
	wildcards []string
	marked    bool
}

// Read sorts a list's entries into names, wildcards and markers.
func Read(listed []mcpd.ListedModel) Models {
	m := Models{roles: map[string]role{}}
	add := func(name string, r role) {
		if old, seen := m.roles[name]; name != "" && (!seen || r < old) {
			m.roles[name], m.names = r, append(m.names, name)
		}
	}
	for _, entry := range listed {
		switch {
		case slices.Contains(markers, entry.ID):
			m.marked = true
		case strings.Contains(entry.ID, "*"):
			m.wildcards = append(m.wildcards, entry.ID)
		case entry.Parent != "":
			add(entry.ID, adapter)
		default:
			add(entry.ID, base)
			for _, name := range entry.Aliases {
				add(name, alias)
			}
		}
	}
	slices.Sort(m.names)
	m.names = slices.Compact(m.names)
	return m
}

// String lists the names for a message.
func (m Models) String() string {
	const most = 30
	switch {
	case len(m.names) == 0:
		return "no model by name"
	case len(m.names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(m.names[:most], ", "), len(m.names)-most)
	}
	return strings.Join(m.names, ", ")
}

// Silent reports whether the list holds only markers, and so says nothing of what is served.
func (m Models) Silent() bool { return m.marked && len(m.names) == 0 && len(m.wildcards) == 0 }

// Lists reports whether the list covers the model.
func (m Models) Lists(model string) bool {
	return slices.ContainsFunc(m.wildcards, func(wildcard string) bool { return glob(wildcard, model) }) ||
		slices.ContainsFunc(m.names, func(name string) bool {
			if strings.Contains(name, ":") { // Ollama lists a tag with each name, and takes any letter case
				return strings.EqualFold(name, model) || strings.EqualFold(name, model+":latest")
			}
			// Gemini lists models/NAME, and OpenRouter serves NAME:nitro and the like.
			return name == model || name == "models/"+model || strings.Contains(name, "/") && strings.HasPrefix(model, name+":")
		})
}

// ThinkingRoute returns the listed name that looks most like the served model with thinking on, or "". That is the
// served model's name with a suffix such as -thinking or, failing that, with such a suffix in place of its last segment.
func (m Models) ThinkingRoute(served string) string {
	for _, stem := range []string{served, Family(served)} {
		for _, suffix := range []string{"-think", "-thinking", "-reasoning", "-reasoner"} {
			if i := slices.IndexFunc(m.names, func(name string) bool { return strings.EqualFold(name, stem+suffix) }); i >= 0 {
				return m.names[i]
			}
		}
	}
	return ""
}

// Family is a served model without its last "-" segment, or all of it when it has none.
func Family(served string) string {
	if i := strings.LastIndex(served, "-"); i > 0 {
		return served[:i]
	}
	return served
}

// ServesUnlisted asks the gateway itself about a model that it does not list, as LiteLLM and llama-swap can hide an
// alias. From a server that answers to any name, as llama.cpp with one model does, an answer proves nothing.
func ServesUnlisted(ctx context.Context, g *mcpd.Gateway, model string) bool {
	known := func(model string) bool {
		err := g.Probe(ctx, model)
		return err == nil || mcpd.KindOf(err) == mcpd.Starting || mcpd.KindOf(err) == mcpd.NoAnswer
	}
	return known(model) && !known("no-such-model-"+strings.ToLower(rand.Text()[:8]))
}

// Match returns the names that match a glob in any letter case, and the active model: the only model that matches
// or, if none does, the only alias. It is "" when there is no such one.
func (m Models) Match(pattern string) (names []string, active string) {
	names, pattern = []string{}, strings.ToLower(pattern)
	byRole := map[role][]string{}
	for _, name := range m.names {
		if lower := strings.ToLower(name); glob(pattern, lower) || glob(pattern, strings.TrimSuffix(lower, ":latest")) {
			names, byRole[m.roles[name]] = append(names, name), append(byRole[m.roles[name]], name)
		}
	}
	best := byRole[base]
	if len(best) == 0 {
		best = byRole[alias]
	}
	if len(best) == 1 {
		active = best[0]
	}
	return names, active
}

// CleanGlob trims a pattern for Match, and refuses a malformed one.
func CleanGlob(typed string) (string, error) {
	pattern := strings.TrimSpace(typed)
	if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
		return "", fmt.Errorf("expected a glob such as *-flash, got %q", typed)
	}
	return pattern, nil
}

// glob is path.Match with * free to cross a slash, as in org/model.
func glob(pattern, name string) bool {
	ok, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return ok
}
