package mcpdtest

import (
	"encoding/json"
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
	// Thinking makes it answer with null content when max_tokens is small.
	Thinking bool
	// Dead makes it fail although it is listed.
	Dead bool
	// Unlisted makes it answer although it is not listed, as under a wildcard.
	Unlisted bool
	// Parent lists it as a LoRA adapter of that model.
	Parent string
	// Reply gives the completion of a prompt. The default names the model.
	Reply func(prompt string) string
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

func (g *Gateway) complete(r *http.Request) (reply, time.Duration) {
	var chat struct {
		Model     string `json:"model"`
		MaxTokens int    `json:"max_tokens"`
		Messages  []struct {
			Content string `json:"content"`
		} `json:"messages"`
	}
	if json.NewDecoder(r.Body).Decode(&chat) != nil || len(chat.Messages) == 0 {
		return modelError(http.StatusBadRequest, "invalid_request_error", "messages is required"), 0
	}
	name := chat.Model
	if _, ok := g.models[name+":latest"]; ok && g.flavor == Ollama {
		name += ":latest"
	}
	model, ok := g.models[name]
	switch {
	case !ok:
		return g.unknown(name), 0
	case model.Dead:
		return modelError(http.StatusInternalServerError, "api_error", "litellm.InternalServerError: Connection error."), 0
	case model.Loading > 0:
		model.Loading--
		g.models[name] = model
		return modelError(http.StatusServiceUnavailable, "unavailable_error", "Loading model"), 0
	}
	message, finish := object{"role": "assistant", "content": "An answer from " + name + "."}, "stop"
	if model.Thinking && 0 < chat.MaxTokens && chat.MaxTokens < 256 {
		message["content"], finish = nil, "length"
	} else if model.Reply != nil {
		message["content"] = model.Reply(chat.Messages[len(chat.Messages)-1].Content)
	}
	choices := []object{{"index": 0, "message": message, "finish_reason": finish}}
	return reply{status: http.StatusOK, body: object{"object": "chat.completion", "model": name, "choices": choices}}, model.Delay
}

func (g *Gateway) unknown(name string) reply {
	switch g.flavor {
	case VLLM:
		return modelError(http.StatusNotFound, "NotFoundError", "The model `"+name+"` does not exist.")
	case Ollama:
		return modelError(http.StatusNotFound, "not_found_error", "model '"+name+"' not found")
	case LlamaCpp:
		return modelError(http.StatusBadRequest, "invalid_request_error", "model '"+name+"' not found")
	default:
		return modelError(http.StatusBadRequest, "invalid_request_error", "Invalid model name passed in model="+name)
	}
}
