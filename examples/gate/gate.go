package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

type request struct {
	// LlmProvider is the project's pin: a row's name, "none", or "".
	LlmProvider string   `json:"llmProvider"`
	Task        string   `json:"task"`
	Prompts     []prompt `json:"prompts"`
}

type prompt struct {
	Name     string `json:"name"`
	Summary  string `json:"summary"`
	Priority int    `json:"priority"`
}

type ranking struct {
	Order    []string `json:"order"`
	RankedBy string   `json:"rankedBy,omitempty"`
	Banner   string   `json:"banner,omitempty"`
	Reason   string   `json:"reason,omitempty"`
}

type gate struct {
	resolver *resolver.Resolver
	patience time.Duration
}

func (g gate) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /rank", func(w http.ResponseWriter, r *http.Request) {
		var req request
		body := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20))
		body.DisallowUnknownFields()
		if err := body.Decode(&req); err != nil {
			http.Error(w, "expected JSON of at most 1 MiB with task and prompts: "+err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(g.rank(r.Context(), req)) // fails only if the caller has left
	})
	return mux
}

func (g gate) rank(ctx context.Context, req request) ranking {
	slices.SortStableFunc(req.Prompts, func(a, b prompt) int { return cmp.Compare(b.Priority, a.Priority) })
	byPriority := []string{}
	for _, p := range req.Prompts {
		byPriority = append(byPriority, p.Name)
	}
	if len(byPriority) == 0 {
		return ranking{Order: byPriority}
	}

	ctx, cancel := context.WithTimeout(ctx, g.patience)
	defer cancel()
	listed, _ := json.Marshal(req.Prompts)
	answer, err := g.resolver.InferGate(ctx, req.LlmProvider, mcpd.Prompt(fmt.Sprintf(
		"Rank these prompts for the task, most useful first. Reply with only a JSON array of their names.\nTask: %q\nPrompts: %s",
		req.Task, listed)))
	if mcpd.KindOf(err) == resolver.RankingOff {
		return ranking{Order: byPriority, Reason: err.Error()} // the project's choice, so no banner
	}
	if err == nil {
		var order []string
		if order, err = readOrder(answer, byPriority); err == nil {
			return ranking{Order: order, RankedBy: answer.Name}
		}
	}
	return ranking{Order: byPriority, Banner: resolver.GateBanner, Reason: err.Error()}
}

// readOrder takes the array out of a reply, since models like to wrap it in prose. Names left out go last.
func readOrder(answer resolver.Answer, names []string) ([]string, error) {
	var ranked []string
	from, to := strings.Index(answer.Text, "["), strings.LastIndex(answer.Text, "]")
	if from < 0 || to < from || json.Unmarshal([]byte(answer.Text[from:to+1]), &ranked) != nil || len(ranked) == 0 {
		return nil, fmt.Errorf("%s did not reply with a ranking: %.80q", answer.Name, answer.Text)
	}
	left := map[string]bool{}
	for _, name := range names {
		left[name] = true
	}
	for _, name := range ranked {
		if !left[name] {
			return nil, fmt.Errorf("%s ranked %.80q, which is not a prompt or comes twice", answer.Name, name)
		}
		left[name] = false
	}
	return append(ranked, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !left[name] })...), nil
}
