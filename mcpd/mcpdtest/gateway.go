package mcpdtest

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// Flavor is the server whose errors a Gateway imitates.
type Flavor int

// The flavors.
const (
	LiteLLM Flavor = iota
	VLLM
	Ollama
	LlamaCpp
)

// Model is how one model behaves.
type Model struct {
	// Loading is the number of inferences that get 503 before it answers.
	Loading int
	// Delay is how long each answer takes.
	Delay time.Duration
	// Thinking makes it think before it answers. When the limit on tokens is small, it has no content.
	Thinking bool
	// Flaws takes away things that it can otherwise do.
	Flaws []Flaw
	// Context is the longest prompt that it takes, in words, or 0 for any. See also CutsPrompts.
	Context int
	// Dead makes its backend accept no connection, although it is listed.
	Dead bool
	// ReadyAt makes it Dead until then, as a vLLM is while it loads.
	ReadyAt time.Time
	// Broken makes it fail with a 500 that holds this message.
	Broken string
	// Fallback is the model that answers while it is dead, unless the request has disable_fallbacks.
	Fallback string
	// Refuses lists the keys of a request that it refuses with a 400.
	Refuses []string
	// Unlisted makes it answer although it is not listed, as under a wildcard.
	Unlisted bool
	// Parent lists it as a LoRA adapter of that model.
	Parent string
	// Reply gives the completion of a prompt. The default names the model.
	Reply func(prompt string) string
	// BetweenChunks is called after each word of a streamed answer has been sent.
	BetweenChunks func()
}

// Gateway is a stand-in for an OpenAI-compatible server. The zero Gateway serves nothing and wants no key.
type Gateway struct {
	// URL is the address to give as a row's url and as gateway.url.
	URL string

	listener *httptest.Server

	mu     sync.Mutex
	flavor Flavor
	key    string
	models map[string]Model
	cache  map[string]reply // by model and messages; nil while off
	slot   *slot            // nil unless it holds one model at a time
}

// Serve swaps the served models for exactly these.
func (g *Gateway) Serve(names ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.models = map[string]Model{}
	for _, name := range names {
		g.models[name] = Model{}
	}
}

// Set adds one model, or changes how it behaves.
func (g *Gateway) Set(name string, m Model) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.models == nil {
		g.models = map[string]Model{}
	}
	g.models[name] = m
}

// Imitate picks the flavor. The default is LiteLLM.
func (g *Gateway) Imitate(f Flavor) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.flavor = f
}

// RequireKey refuses any other key, and echoes it as LiteLLM does.
func (g *Gateway) RequireKey(key string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.key = key
}

// Cache has the gateway answer a repeated prompt from memory, even after its backend has stopped, as LiteLLM can.
func (g *Gateway) Cache() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cache = map[string]reply{}
}

// slot is the one model that is loaded, and when its last answer will be done.
type slot struct {
	model     string
	loading   time.Duration
	busyUntil time.Time
}

// HoldOneModel has the gateway hold one model at a time, as llama.cpp's router does with --models-max 1. Loading
// another takes this long, and a request for it fails while the one that is held is loading or answering.
func (g *Gateway) HoldOneModel(loading time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.slot = &slot{loading: loading}
}

// take returns how long an answer takes with the load of its model, or false if another model has the slot.
func (s *slot) take(model string, delay time.Duration) (time.Duration, bool) {
	if s.model != model {
		if time.Now().Before(s.busyUntil) {
			return 0, false
		}
		s.model, delay = model, delay+s.loading
	}
	if done := time.Now().Add(delay); done.After(s.busyUntil) {
		s.busyUntil = done
	}
	return delay, true
}

// ServeHTTP serves the model list and chat completions.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	answer, delay := g.answer(r)
	g.mu.Unlock()
	pause(r, delay)
	answer.send(w)
}

func modelError(status int, kind, message string) reply {
	return reply{status: status, body: object{"error": object{"message": message, "type": kind, "code": status}}}
}

func (g *Gateway) answer(r *http.Request) (reply, time.Duration) {
	if key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); g.key != "" && key != g.key {
		return modelError(http.StatusUnauthorized, "auth_error", "Authentication Error, received "+key), 0
	}
	switch r.Method + " " + r.URL.Path {
	case "GET /v1/models":
		return g.list(), 0
	case "POST /v1/chat/completions":
		return g.complete(r)
	}
	return reply{status: http.StatusNotFound, body: object{"detail": "Not Found"}}, 0
}

func (g *Gateway) list() reply {
	var data []object
	if g.flavor != Ollama {
		data = []object{}
	}
	for _, name := range slices.Sorted(maps.Keys(g.models)) {
		entry := object{"id": name, "object": "model", "parent": nil}
		if parent := g.models[name].Parent; parent != "" {
			entry["parent"] = parent
		}
		if !g.models[name].Unlisted {
			data = append(data, entry)
		}
	}
	return reply{status: http.StatusOK, body: object{"object": "list", "data": data}}
}

// RoundTrip serves a request with no network, as code under testing/synctest needs.
func (g *Gateway) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	g.ServeHTTP(reply, r)
	return reply.Result(), r.Context().Err()
}
