package mcpd

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// ErrEmptyCompletion is a reply from a live model that holds no text.
var ErrEmptyCompletion error = &Error{Kind: EmptyCompletion, Message: "the model returned an empty completion", MayHaveApplied: true}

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
	// Text is the answer, without any thinking that the model left in it.
	Text string
	// AnsweredBy is the model that the reply names. A gateway's fallback makes it differ from the row's.
	AnsweredBy string
	// Truncated is set when a limit on tokens or a filter stopped the model, and not the end of its answer.
	Truncated bool
}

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
	return Completion{Text: got.Text, AnsweredBy: got.Model, Truncated: got.Truncated()}, nil
}

func inferPath(name string) string { return rowPath(name) + "/infer" }

func (c *Client) chat(ctx context.Context, path string, chat any) (got Reply, _ error) {
	body, err := marshal(chat)
	if err != nil {
		return got, err
	}
	err = c.do(ctx, request{method: http.MethodPost, path: path, body: body, inference: true, decode: func(ctx context.Context, d *json.Decoder) (err error) {
		got, err = decodeWhole(ctx, d)
		return err
	}})
	return got, err
}

// streamedChat is chat for a request that asks for a stream.
func (c *Client) streamedChat(ctx context.Context, path string, chat any) (got Reply, _ error) {
	body, err := marshal(chat)
	if err != nil {
		return got, err
	}
	err = c.do(ctx, request{method: http.MethodPost, path: path, body: body, inference: true, keep: func(ctx context.Context, resp *http.Response) error {
		if err := openStream(ctx, resp, false); err != nil {
			return err
		}
		stream, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
		if got = decodeStream(ctx, stream); err != nil {
			return err
		}
		return resp.Body.Close()
	}})
	return got, err
}
