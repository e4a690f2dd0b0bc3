package mcpd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Reply is what a model answered to a [Question].
type Reply struct {
	// Model is the model that the reply names.
	Model string
	// Text is the answer, without any thinking.
	Text string
	// Thought is set when the model thought before it answered.
	Thought      bool
	Calls        []ToolCall
	FinishReason string
	// PromptTokens is 0 when the server reports no usage.
	PromptTokens int
	// Form is how to send the row's next question.
	Form Form
}

// ToolCall is a model's call of a tool.
type ToolCall struct{ Name, Arguments string }

// The values of finish_reason that do not mean a whole answer.
var (
	cutOffReasons   = []string{"length", "max_tokens", "model_length", "model_context_window_exceeded", "content_filter", "refusal", "pause_turn"}
	brokeOffReasons = []string{"error", "abort", "insufficient_system_resource"}
)

// Truncated reports whether a limit on tokens or a filter stopped the model, and not the end of its answer.
func (r Reply) Truncated() bool { return slices.Contains(cutOffReasons, r.FinishReason) }

// chunk is a whole completion, or one chunk of a streamed one.
type chunk struct {
	Model   string
	Error   any
	Choices [1]*struct {
		Message, Delta *part
		FinishReason   string `json:"finish_reason"`
		Error          any
	}
	Usage struct {
		PromptTokens float64 `json:"prompt_tokens"`
	}
}

type part struct {
	Content, Reasoning any
	ReasoningContent   any `json:"reasoning_content"`
	ToolCalls          []struct {
		Index    int
		ID       string
		Function struct{ Name, Arguments any }
	} `json:"tool_calls"`
}

// assembly puts a Reply together from its chunks.
type assembly struct {
	Reply
	text, thinking strings.Builder
	// Of the last tool call, which later chunks may go on with:
	callIndex int
	callID    string
}

func (a *assembly) add(c chunk) {
	a.Model, a.PromptTokens = cmp.Or(c.Model, a.Model), max(int(c.Usage.PromptTokens), a.PromptTokens)
	choice := c.Choices[0]
	if choice == nil {
		return
	}
	p := cmp.Or(choice.Message, choice.Delta, &part{})
	a.FinishReason = cmp.Or(choice.FinishReason, a.FinishReason)
	a.text.WriteString(textOf(p.Content, "text"))
	a.thinking.WriteString(textOf(p.ReasoningContent, "text") + textOf(p.Reasoning, "text"))
	if _, isList := p.Content.([]any); isList {
		a.thinking.WriteString(textOf(p.Content, "thinking"))
	}
	for _, call := range p.ToolCalls {
		if len(a.Calls) == 0 || call.Index != a.callIndex || call.ID != "" && call.ID != a.callID {
			a.Calls, a.callIndex, a.callID = append(a.Calls, ToolCall{}), call.Index, call.ID
		}
		last := &a.Calls[len(a.Calls)-1]
		last.Name, last.Arguments = cmp.Or(last.Name, textOf(call.Function.Name, "")), last.Arguments+textOf(call.Function.Arguments, "")
	}
}

func (a *assembly) reply(ctx context.Context) Reply {
	thinking, answer := splitThinking(a.text.String())
	a.Model, a.Text, a.Thought = printable(ctx, "", a.Model), answer, strings.TrimSpace(a.thinking.String()+thinking) != ""
	return a.Reply
}

func decodeWhole(ctx context.Context, d *json.Decoder) (Reply, error) {
	var whole chunk
	err := d.Decode(&whole)
	switch first := whole.Choices[0]; {
	case err != nil:
		return Reply{}, err
	case whole.Error != nil:
		return Reply{}, brokeOff(ctx, whole.Error)
	case first == nil:
		return Reply{}, errors.New("expected a chat completion, got no choices")
	case first.Error != nil:
		return Reply{}, brokeOff(ctx, first.Error)
	case slices.Contains(brokeOffReasons, first.FinishReason):
		return Reply{}, brokeOff(ctx, "finish_reason is "+first.FinishReason)
	}
	var a assembly
	a.add(whole)
	return a.reply(ctx), nil
}

// decodeStream reads a whole stream that eventStream has found no error in.
func decodeStream(ctx context.Context, stream []byte) Reply {
	var a assembly
	for raw := range bytes.SplitSeq(bytes.ReplaceAll(stream, []byte("\r"), nil), []byte("\n\n")) {
		var c chunk
		if json.Unmarshal(parseEvent(raw).data, &c) == nil { // comments and [DONE] are not JSON
			a.add(c)
		}
	}
	return a.reply(ctx)
}

// textOf reads a value that is a string, or a list of parts. Of a list it takes the parts of one type.
func textOf(content any, partType string) string {
	parts, isList := content.([]any)
	if !isList {
		text, _ := content.(string)
		return text
	}
	var text strings.Builder
	for _, item := range parts {
		if part, _ := item.(map[string]any); part["type"] == partType {
			text.WriteString(textOf(part[partType], "text"))
		}
	}
	return text.String()
}

var thinkingTags = sync.OnceValue(func() (p struct{ open, closing *regexp.Regexp }) {
	p.open = regexp.MustCompile(`<think(ing)?>|\[THINK\]|◁think▷|<\|channel\|>analysis<\|message\|>`)
	p.closing = regexp.MustCompile(`(</think(ing)?>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>)(\s*)`)
	return p
})

// splitThinking separates the thinking that a server has left at the start of an answer.
// A tag further on is the model's own text, as in an answer about such tags.
func splitThinking(text string) (thinking, answer string) {
	open, closing := thinkingTags().open.FindStringIndex(text), thinkingTags().closing.FindStringIndex(text)
	opens := open != nil && strings.TrimSpace(text[:open[0]]) == ""
	switch {
	case opens && closing == nil: // it ran out of tokens
		return text, ""
	case opens:
		return text[open[1]:closing[0]], text[closing[1]:]
	case open == nil && closing != nil && strings.Contains(text[closing[0]:closing[1]], "\n"): // the chat template wrote the opening tag
		return text[:closing[0]], text[closing[1]:]
	}
	return "", text
}
