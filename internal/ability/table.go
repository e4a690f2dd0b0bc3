// Package ability checks what a model can do, beyond answering. The provider, check and watch share it.
//
// To add an ability, give it an entry in All, a field in the provider's Needs and Can, and a case in this package's test.
package ability

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// MaxContext is the longest prompt that can be asked for, in tokens.
const MaxContext = 2_000_000

// answerLimit leaves a model room to think before it answers.
const answerLimit = 2048

const (
	word = "banana"
	tool = "get_weather"
)

var (
	toolSchema = &jsonschema.Schema{
		Type: "object", Required: []string{"city"},
		Properties: map[string]*jsonschema.Schema{"city": {Type: "string", Description: "The name of the city"}},
	}
	// No model would choose this key by itself, so it shows that the server has applied the schema.
	answerSchema = &jsonschema.Schema{
		Type: "object", Required: []string{"chosen_hue"}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
		Properties: map[string]*jsonschema.Schema{"chosen_hue": {Type: "string", Enum: []any{"red", "green", "blue"}}},
	}
	fitsTool, fitsAnswer = fits(toolSchema), fits(answerSchema)
)

// LiteLLM ends a stream with an error of its own when a broken model says the same token again and again.
var repeating = fix{"repeating the same chunk", "check the model's quantisation and data type (vLLM's --dtype), and its chat template"}

// All lists the abilities, in the order that messages use.
var All = []Ability{
	{
		Name: "chat",
		ask: func(int) mcpd.Question {
			// Without the second sentence, a small trained model often offers its help and leaves the word out.
			return question(answerLimit, object{"stream": true}, message("system", "You are a helpful assistant in session "+nonce()+"."),
				message("user", `Repeat the word "`+word+`". Reply with that word only.`))
		},
		judge: func(r mcpd.Reply, _ int) finding {
			return answered(r, strings.Contains(strings.ToLower(r.Text), word), fmt.Sprintf("asked to repeat the word %q, it said", word), r.Text)
		},
		fixes: []fix{
			repeating,
			{"system|role", "use a chat template that takes a system message"},
			{`\bstream`, "let the gateway and mcpd pass streams on"},
			{"", repeating.advice},
		},
	},
	{
		Name: "tools",
		ask: func(int) mcpd.Question {
			id := nonce()
			earlier, result := message("assistant", ""), message("tool", `{"city": "Paris", "celsius": 18}`)
			earlier["tool_calls"] = []object{{"id": id, "type": "function", "function": object{"name": tool, "arguments": `{"city": "Paris"}`}}}
			result["tool_call_id"] = id
			offered := object{"name": tool, "description": "Gets the current weather in a city.", "parameters": toolSchema}
			return question(answerLimit, object{"stream": true, "tools": []object{{"type": "function", "function": offered}}},
				message("user", "What is the weather in Paris?"), earlier, result, message("assistant", "It is 18 degrees in Paris."),
				message("user", "Now call the "+tool+" tool for Oslo."))
		},
		judge: func(r mcpd.Reply, _ int) finding {
			for _, call := range r.Calls {
				if call.Name == tool && fitsTool(call.Arguments) {
					return finding{result: Has}
				}
			}
			if len(r.Calls) > 0 {
				return answered(r, false, "its call does not fit the tool that was offered", r.Calls[0].Name+" "+r.Calls[0].Arguments)
			}
			return answered(r, false, "asked to call a tool, it wrote text", r.Text)
		},
		fixes: []fix{
			repeating,
			{"enable-auto-tool-choice", "start vLLM with --enable-auto-tool-choice and the --tool-call-parser for this model"},
			{"--jinja", "start llama.cpp with --jinja"},
			{"does not support tools", "use a model or a template that has tools"},
			{"", "make the tool parser and the chat template match this model (vLLM's --tool-call-parser, llama.cpp's --chat-template-file)"},
		},
	},
	{
		Name: "json",
		ask: func(int) mcpd.Question {
			format := object{"type": "json_schema", "json_schema": object{"name": "answer", "strict": true, "schema": answerSchema}}
			return question(answerLimit, object{"response_format": format}, message("user", "Question "+nonce()+": pick a colour. Answer in JSON."))
		},
		judge: func(r mcpd.Reply, _ int) finding {
			return answered(r, fitsAnswer(r.Text), "given a response_format with a schema, it said", r.Text)
		},
		fixes: []fix{{"", "use a server with structured output, and see that LiteLLM's drop_params and additional_drop_params leave response_format in"}},
	},
	{
		// The usual small limits are 2,048, 4,096 and 8,192 tokens.
		Name: "context", Size: 8500, MaxSize: MaxContext,
		ask: func(tokens int) mcpd.Question {
			// The part that differs comes last, so that a server's prefix cache spares it the work on a second try.
			return question(1, object{}, message("user", strings.Repeat("a ", tokens)+nonce()))
		},
		judge: func(r mcpd.Reply, tokens int) finding {
			if 0 < r.PromptTokens && r.PromptTokens < tokens {
				return finding{result: Lacks, did: fmt.Sprintf("the server silently cut the prompt to %d tokens", r.PromptTokens)}
			}
			return finding{result: Has}
		},
		fixes: []fix{
			{"silently cut", "raise Ollama's num_ctx, or OLLAMA_CONTEXT_LENGTH"},
			{"available context size", "raise llama.cpp's -c"},
			{"model's context length", "raise SGLang's --context-length"},
			{"maximum context length", "raise vLLM's --max-model-len"},
			{"", "raise the server's context length (vLLM's --max-model-len, llama.cpp's -c, Ollama's num_ctx)"},
		},
	},
	{
		Name: "instant", From: "chat", FastOnly: true,
		judge: func(r mcpd.Reply, _ int) finding {
			if thought(r) {
				return finding{result: Lacks, did: "it thought before it answered"}
			}
			return finding{result: Has}
		},
		fixes: []fix{{"", "use a route with thinking turned off"}},
	},
}

type object = map[string]any

func message(role, content string) object { return object{"role": role, "content": content} }

func question(limit int, chat object, messages ...object) mcpd.Question {
	chat["messages"] = messages
	return mcpd.Question{Chat: chat, MaxTokens: limit}
}

// nonce makes each request differ, so that no cache can answer it. Mistral wants the id of a call to have this form.
func nonce() string { return rand.Text()[:9] }

// thought also covers a server that hides the thinking, where it shows only when it uses up the limit.
func thought(r mcpd.Reply) bool {
	return r.Thought || r.Truncated() && strings.TrimSpace(r.Text) == "" && len(r.Calls) == 0
}

// answered is the finding for a reply that passes or not. One that thinking has left no room for shows nothing.
func answered(r mcpd.Reply, passes bool, did, quote string) finding {
	switch {
	case passes:
		return finding{result: Has}
	case r.Truncated() && thought(r):
		return finding{result: Unclear, did: "the model ran out of tokens while it thought"}
	case strings.TrimSpace(quote) == "":
		return finding{result: Lacks, did: "its reply was empty"}
	}
	return finding{Lacks, did, quote}
}

// fits returns the test of JSON text against a schema. The schema is resolved once, because every decision reads all replies again.
func fits(schema *jsonschema.Schema) func(text string) bool {
	resolve := sync.OnceValues(func() (*jsonschema.Resolved, error) { return schema.Resolve(nil) })
	return func(text string) bool {
		var value any
		resolved, err := resolve()
		return err == nil && json.Unmarshal([]byte(text), &value) == nil && resolved.Validate(value) == nil
	}
}
