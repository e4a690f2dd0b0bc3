package mcpdtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Flaw is one way in which a model that answers can do less. Each is modelled on a real server's reply.
type Flaw int

// The flaws.
const (
	// RefusesTools is a vLLM with no tool parser.
	RefusesTools Flaw = iota
	// CallsAsText is a tool parser that does not match the model, so that calls stay in the text.
	CallsAsText
	// RefusesSystem is a chat template with no system role.
	RefusesSystem
	// Garbles is a broken quantisation, which says only "!!!!".
	Garbles
	// IgnoresFormat is a gateway that drops response_format.
	IgnoresFormat
	// CutsPrompts is an Ollama, which cuts a prompt to its Context where other servers refuse it.
	CutsPrompts
	// ThinksTooLong is a Thinking model that uses up any limit on tokens.
	ThinksTooLong
	// NoUsage is a server that does not count tokens.
	NoUsage
)

func (m Model) has(f Flaw) bool { return slices.Contains(m.Flaws, f) }

func (c chat) messages() (all []chat) {
	messages, _ := c["messages"].([]any)
	for _, item := range messages {
		message, _ := item.(object)
		all = append(all, message)
	}
	return all
}

// words is the length of the prompt. Each word is one token.
func (c chat) words() (n int) {
	for _, message := range c.messages() {
		for range strings.FieldsSeq(message.text("content")) {
			n++
		}
	}
	return n
}

// tool is the first tool on offer, which the model always calls, or nil.
func (c chat) tool() chat {
	tools, _ := c["tools"].([]any)
	if len(tools) == 0 {
		return nil
	}
	first, _ := tools[0].(object)
	function, _ := first["function"].(object)
	return function
}

func (m Model) refusal(c chat) (_ reply, refuses bool) {
	var words string
	switch {
	case m.has(RefusesTools) && c.tool() != nil:
		words = `"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set`
	case m.has(RefusesSystem) && slices.ContainsFunc(c.messages(), func(message chat) bool { return message["role"] == "system" }):
		words = "System role not supported"
	case m.Context > 0 && c.words() > m.Context && !m.has(CutsPrompts):
		words = fmt.Sprintf("This model's maximum context length is %d tokens. However, your request has %d input tokens.", m.Context, c.words())
	}
	return modelError(http.StatusBadRequest, "BadRequestError", words), words != ""
}

var toRepeat = regexp.MustCompile(`(?i)^repeat\b[^"]*"([^"]+)"`)

// say returns the model's text, or else its call of a tool. It repeats a quoted word when it is asked to.
func (m Model) say(name string, c chat, prompt string) (text string, call object) {
	format, _ := c["response_format"].(object)
	named, _ := format["json_schema"].(object)
	if c.tool() != nil {
		call = object{"name": c.tool()["name"], "arguments": asJSON(instance(c.tool()["parameters"]))}
	}
	switch quoted := toRepeat.FindStringSubmatch(prompt); {
	case m.has(Garbles):
		return "!!!!!!!!", nil
	case call != nil && m.has(CallsAsText):
		return "<tool_call>" + asJSON(call) + "</tool_call>", nil
	case call != nil:
		return "", call
	case m.Reply != nil:
		return m.Reply(prompt), nil
	case named != nil && !m.has(IgnoresFormat):
		return asJSON(instance(named["schema"])), nil
	case quoted != nil:
		return quoted[1], nil
	}
	return "An answer from " + name + ".", nil
}

// instance returns the simplest value that fits a JSON schema.
func instance(schema any) any {
	s, _ := schema.(object)
	if values, _ := s["enum"].([]any); len(values) > 0 {
		return values[0]
	}
	if simple, ok := (object{"string": "text", "number": 1, "integer": 1, "boolean": true, "array": []any{}})[chat(s).text("type")]; ok {
		return simple
	}
	value := object{}
	properties, _ := s["properties"].(object)
	for name, property := range properties {
		value[name] = instance(property)
	}
	return value
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // it came from JSON
	return string(text)
}
