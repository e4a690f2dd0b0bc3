// Package gateway lists the models of an OpenAI-compatible server.
package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/httpjson"
)

// MaxModels is the length of the longest list that is read.
const MaxModels = 50_000

// LiteLLM lists these among the models. They describe what a key may use.
var markers = []string{"no-default-models", "all-proxy-models", "all-team-models"}

// Gateway is a server to ask. URL and Key are already clean.
type Gateway struct {
	URL, Key string
	Timeout  time.Duration
}

// Models is what a gateway lists.
type Models struct {
	// Names holds the models and adapters, sorted, with no marker or wildcard.
	Names     []string
	adapters  map[string]bool
	wildcards []string
	marked    bool
}

type entry struct {
	ID     string `json:"id"`
	Parent string `json:"parent"`
}

// entries refuses a long list before it is built.
type entries []entry

func (e *entries) UnmarshalJSON(text []byte) error {
	var count []struct{} // takes no memory, however long
	if err := json.Unmarshal(text, &count); err != nil {
		return err
	}
	if len(count) > MaxModels {
		return fmt.Errorf("it lists more than the limit of %d models", MaxModels)
	}
	*e = entries{} // Ollama's null is an empty list, not a missing one
	if len(count) == 0 {
		return nil
	}
	return json.Unmarshal(text, (*[]entry)(e))
}

// List asks the gateway what it serves.
func (g Gateway) List(ctx context.Context) (Models, error) {
	var reply struct {
		Data entries `json:"data"`
	}
	client := httpjson.Client{Name: "the gateway", Address: g.URL, Token: g.Key, Timeout: g.Timeout}
	err := client.Do(ctx, httpjson.Request{Method: http.MethodGet, Path: "/v1/models", Decode: func(d *json.Decoder) error {
		if err := d.Decode(&reply); err != nil || reply.Data != nil {
			return err
		}
		return errors.New("expected a list of models under data")
	}})
	if err != nil {
		return Models{}, err
	}
	models := Models{adapters: map[string]bool{}}
	for _, e := range reply.Data {
		switch {
		case slices.Contains(markers, e.ID):
			models.marked = true
		case strings.Contains(e.ID, "*"):
			models.wildcards = append(models.wildcards, e.ID)
		case e.ID != "":
			models.Names = append(models.Names, e.ID)
			if e.Parent != "" {
				models.adapters[e.ID] = true
			}
		}
	}
	slices.Sort(models.Names)
	models.Names = slices.Compact(models.Names)
	return models, nil
}

// String lists the names for a message.
func (m Models) String() string {
	const most = 30
	switch {
	case len(m.Names) == 0:
		return "no model by name"
	case len(m.Names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(m.Names[:most], ", "), len(m.Names)-most)
	}
	return strings.Join(m.Names, ", ")
}

// Silent reports whether the list holds only markers, and so says nothing of what is served.
func (m Models) Silent() bool { return m.marked && len(m.Names) == 0 && len(m.wildcards) == 0 }

// Serves reports whether the list covers the model: by name, by Ollama's name:latest, or by a wildcard.
func (m Models) Serves(model string) bool {
	return slices.Contains(m.Names, model) || slices.Contains(m.Names, model+":latest") ||
		slices.ContainsFunc(m.wildcards, func(wildcard string) bool { return glob(wildcard, model) })
}

// Match returns the names that match a glob in any letter case, and the active model:
// the only match that is not an adapter, or else "".
func (m Models) Match(pattern string) (names []string, active string) {
	names = []string{}
	pattern = strings.ToLower(pattern)
	bases := 0
	for _, name := range m.Names {
		if lower := strings.ToLower(name); glob(pattern, lower) || glob(pattern, strings.TrimSuffix(lower, ":latest")) {
			names = append(names, name)
			if !m.adapters[name] {
				bases, active = bases+1, name
			}
		}
	}
	if bases != 1 {
		active = ""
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
