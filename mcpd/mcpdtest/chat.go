package mcpdtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// chat is a request for a completion.
type chat object

func (c chat) text(key string) string { s, _ := c[key].(string); return s }

func (c chat) prompt() (string, bool) {
	messages, _ := c["messages"].([]any)
	if len(messages) == 0 {
		return "", false
	}
	last, _ := messages[len(messages)-1].(object)
	return chat(last).text("content"), true
}

// tool is the name of the first tool on offer, which the model always calls.
func (c chat) tool() string {
	tools, _ := c["tools"].([]any)
	if len(tools) == 0 {
		return ""
	}
	first, _ := tools[0].(object)
	function, _ := first["function"].(object)
	return chat(function).text("name")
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
	key := name + "\n" + prompt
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
	text := "An answer from " + name + "."
	message, finish := object{"role": "assistant", "content": nil}, "stop"
	switch limit, _ := c["max_tokens"].(float64); {
	case m.Thinking && 0 < limit && limit < 256:
		text, finish = "", "length"
	case c.tool() != "":
		text, finish = "", "tool_calls"
		message["tool_calls"] = []object{{"index": 0, "id": "call_1", "type": "function", "function": object{"name": c.tool(), "arguments": "{}"}}}
	case m.Reply != nil:
		text = m.Reply(prompt)
		fallthrough
	default:
		message["content"] = text
	}
	in, out := len(prompt)/4+1, len(strings.Fields(text))
	usage := object{"prompt_tokens": in, "completion_tokens": out, "total_tokens": in + out}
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
