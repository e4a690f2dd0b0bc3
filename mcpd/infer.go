package mcpd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// ErrEmptyCompletion is a reply from a live model that holds no text.
var ErrEmptyCompletion = errors.New("the model returned an empty completion")

// Message is one turn of a chat.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Chat is an inference request. It names no model, so that the row's own is used.
type Chat struct {
	Messages    []Message `json:"messages"`
	MaxTokens   int       `json:"max_tokens,omitempty"`
	Temperature *float64  `json:"temperature,omitempty"`
}

// Prompt returns a chat of one user message.
func Prompt(text string) Chat {
	return Chat{Messages: []Message{{Role: "user", Content: text}}}
}

// Completion is a model's reply.
type Completion struct {
	Text string
	// Truncated is set when a limit on tokens or a filter stopped the model, and not the end of its answer.
	Truncated bool
}

// The values of finish_reason that do not mean a whole answer.
var (
	cutOffReasons   = []string{"length", "max_tokens", "model_length", "model_context_window_exceeded", "content_filter", "refusal", "pause_turn"}
	brokeOffReasons = []string{"error", "abort", "insufficient_system_resource"}
)

// Infer returns the named row's completion. Only ctx bounds the wait for the model. A prompt that may have reached
// the model is never sent again.
func (c *Client) Infer(ctx context.Context, name string, chat Chat) (Completion, error) {
	got, err := c.chat(ctx, inferPath(name), chat)
	if err != nil {
		return Completion{}, err
	}
	if strings.TrimSpace(got.Text) == "" {
		return Completion{}, fmt.Errorf("%w (finish_reason %.40q)", ErrEmptyCompletion, got.FinishReason)
	}
	return Completion{got.Text, slices.Contains(cutOffReasons, got.FinishReason)}, nil
}

func inferPath(name string) string { return rowPath(name) + "/infer" }

// Reply is what a model answered to a [Question].
type Reply struct {
	// Model is the model that the reply names.
	Model        string
	Text         string
	FinishReason string
	// Form is how to send the row's next question.
	Form Form
}

func (c *Client) chat(ctx context.Context, path string, chat any) (got Reply, _ error) {
	body, err := marshal(chat)
	if err != nil {
		return got, err
	}
	err = c.do(ctx, request{method: http.MethodPost, path: path, body: body, inference: true, decode: got.decode})
	return got, err
}

func (a *Reply) decode(ctx context.Context, d *json.Decoder) error {
	var reply struct {
		Model   string `json:"model"`
		Error   any    `json:"error"`
		Choices [1]*struct {
			Message struct {
				Content any `json:"content"`
			} `json:"message"`
			FinishReason string `json:"finish_reason"`
			Error        any    `json:"error"`
		} `json:"choices"`
	}
	err := d.Decode(&reply)
	switch first := reply.Choices[0]; {
	case err != nil:
		return err
	case reply.Error != nil:
		return brokeOff(ctx, reply.Error)
	case first == nil:
		return errors.New("expected a chat completion, got no choices")
	case first.Error != nil:
		return brokeOff(ctx, first.Error)
	case slices.Contains(brokeOffReasons, first.FinishReason):
		return brokeOff(ctx, "finish_reason is "+first.FinishReason)
	default:
		*a = Reply{Model: printable(ctx, "", reply.Model), Text: textOf(first.Message.Content), FinishReason: first.FinishReason}
		return nil
	}
}

// textOf reads a message's content: a string, or parts of which only some are text.
func textOf(content any) string {
	parts, isList := content.([]any)
	if !isList {
		text, _ := content.(string)
		return text
	}
	var text strings.Builder
	for _, item := range parts {
		if part, _ := item.(map[string]any); part["type"] == "text" {
			text.WriteString(textOf(part["text"]))
		}
	}
	return text.String()
}
