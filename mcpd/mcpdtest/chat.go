package mcpdtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"
)

// chat is a request for a completion.
type chat object

func (c chat) text(key string) string { s, _ := c[key].(string); return s }

func (c chat) prompt() (string, bool) {
	messages := c.messages()
	if len(messages) == 0 {
		return "", false
	}
	return messages[len(messages)-1].text("content"), true
}

func (g *Gateway) complete(r *http.Request) (reply, time.Duration) {
	var c chat
	_ = json.NewDecoder(r.Body).Decode(&c) // then it has no messages
	prompt, ok := c.prompt()
	if !ok {
		return modelError(http.StatusBadRequest, "invalid_request_error", "messages is required"), 0
	}
	name := c.text("model")
	if _, ok := g.models[name+":latest"]; ok && g.flavor == Ollama {
		name += ":latest"
	}
	if g.cache == nil {
		return g.run(name, c, prompt)
	}
	key := fmt.Sprint(name, c["messages"], c["stream"])
	if cached, ok := g.cache[key]; ok {
		return cached, 0
	}
	answer, delay := g.run(name, c, prompt)
	if answer.status == http.StatusOK {
		g.cache[key] = answer
	}
	return answer, delay
}

func (g *Gateway) run(name string, c chat, prompt string) (reply, time.Duration) {
	model, served := g.models[name]
	dead := model.Dead || time.Now().Before(model.ReadyAt)
	refused := slices.IndexFunc(model.Refuses, func(key string) bool { return c[key] != nil })
	switch {
	case !served:
		return g.unknown(name), 0
	case dead && model.Fallback != "" && c["disable_fallbacks"] != true:
		return g.run(model.Fallback, c, prompt)
	case dead:
		return modelError(http.StatusInternalServerError, "api_error",
			"litellm.InternalServerError: InternalServerError: Hosted_vllmException - Cannot connect to host vllm:8000"), 0
	case model.Broken != "":
		return modelError(http.StatusInternalServerError, "api_error", model.Broken), 0
	case model.Loading > 0:
		model.Loading--
		g.models[name] = model
		return modelError(http.StatusServiceUnavailable, "unavailable_error", "Loading model"), 0
	case refused >= 0:
		return modelError(http.StatusBadRequest, "invalid_request_error", "Unrecognized request argument supplied: "+model.Refuses[refused]), 0
	}
	if refusal, refuses := model.refusal(c); refuses {
		return refusal, 0
	}
	delay, free := model.Delay, true
	if g.slot != nil {
		delay, free = g.slot.take(name, delay)
	}
	if !free {
		return modelError(http.StatusInternalServerError, "server_error", "model limit reached, try again later"), 0
	}
	return model.answer(name, c, prompt), delay
}

func (m Model) answer(name string, c chat, prompt string) reply {
	message, finish := object{"role": "assistant", "content": nil}, "stop"
	text, call := m.say(name, c, prompt)
	if m.Thinking {
		message["reasoning_content"] = "Let me think."
	}
	switch limit, _ := cmp.Or(c["max_tokens"], c["max_completion_tokens"]).(float64); {
	case m.Thinking && 0 < limit && (limit < 256 || m.has(ThinksTooLong)):
		text, finish = "", "length"
	case call != nil:
		message["tool_calls"], finish = []object{{"index": 0, "id": "call_1", "type": "function", "function": call}}, "tool_calls"
	default:
		message["content"] = text
	}
	in, out := min(c.words(), cmp.Or(m.Context, math.MaxInt)), len(strings.Fields(text))
	var usage any
	if !m.has(NoUsage) {
		usage = object{"prompt_tokens": in, "completion_tokens": out, "total_tokens": in + out}
	}
	completion := func(kind string, choices ...object) object {
		return object{"id": "chatcmpl-1", "object": kind, "model": name, "choices": append([]object{}, choices...)}
	}
	if c["stream"] != true {
		whole := completion("chat.completion", object{"index": 0, "message": message, "finish_reason": finish})
		whole["usage"] = usage
		return reply{status: http.StatusOK, body: whole}
	}

	return reply{relay: func(w http.ResponseWriter) {
		const kind = "chat.completion.chunk"
		w.Header().Set("Content-Type", "text/event-stream")
		event := func(data object) {
			encoded, _ := json.Marshal(data)
			_, _ = fmt.Fprintf(w, "data: %s\n\n", encoded)
			_ = http.NewResponseController(w).Flush()
		}
		for _, word := range strings.SplitAfter(text, " ") {
			message["content"] = word
			if event(completion(kind, object{"index": 0, "delta": message})); m.BetweenChunks != nil {
				m.BetweenChunks()
			}
			delete(message, "reasoning_content")
		}
		event(completion(kind, object{"index": 0, "delta": object{}, "finish_reason": finish}))
		if options, _ := c["stream_options"].(object); options["include_usage"] == true {
			last := completion(kind)
			last["usage"] = usage
			event(last)
		}
		_, _ = fmt.Fprint(w, "data: [DONE]\n\n")
	}}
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
