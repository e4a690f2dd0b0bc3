package mcpd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/mcpctl/pulumi-mcpctl/internal/httpjson"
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
	// Truncated is set when the model stopped at a limit on tokens, and not at the end of its answer.
	Truncated bool
}

// Infer returns the named row's completion. Only ctx bounds the wait for the model.
func (c *Client) Infer(ctx context.Context, name string, chat Chat) (Completion, error) {
	first, err := c.chat(ctx, name, chat, MayRecover)
	if err != nil {
		return Completion{}, err
	}
	if strings.TrimSpace(first.Message.Content) == "" {
		return Completion{}, fmt.Errorf("%w (finish_reason %q)", ErrEmptyCompletion, first.FinishReason)
	}
	return Completion{first.Message.Content, first.FinishReason == "length"}, nil
}

// Probe proves that the named row answers, with the smallest real inference.
// A thinking model spends that one token on thought and returns no text, which still shows that it is live.
func (c *Client) Probe(ctx context.Context, name string) error {
	_, err := c.chat(ctx, name, probe(), MayRecover)
	return err
}

// ProbeOnce is Probe with one try of the model: it retries only when the request did not get through mcpd.
func (c *Client) ProbeOnce(ctx context.Context, name string) error {
	_, err := c.chat(ctx, name, probe(), StoppedShort)
	return err
}

// StoppedShort reports whether an inference failed on the way to the model: mcpd was unreachable, or too busy.
func StoppedShort(err error) bool {
	e := httpjson.Details(err)
	return e.Lost || e.Status == http.StatusTooManyRequests && !e.FromModel
}

var unknownModel = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)invalid model name|not_?found_?error|model \S+ (does not exist|not found)`)
})

// MayRecover reports whether an inference that returned err may work later, as when its model is loading.
// An unknown model never will, even if mcpd reports it as a failure of its adapter.
func MayRecover(err error) bool {
	return httpjson.Transient(err) && !UnknownModel(err)
}

// UnknownModel reports whether an inference failed because the backend does not serve the row's model.
func UnknownModel(err error) bool { return unknownModel().MatchString(httpjson.Details(err).Message) }

// KeyTrouble reports whether an inference's error points at the row's key: refused, or not resolved by mcpd.
func KeyTrouble(err error) bool {
	e := httpjson.Details(err)
	return e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden || e.Status == http.StatusInternalServerError && !e.FromModel
}

func probe() Chat {
	chat := Prompt("Reply with one word.")
	chat.MaxTokens = 1
	return chat
}

type choice struct {
	Message      Message `json:"message"`
	FinishReason string  `json:"finish_reason"`
}

func (c *Client) chat(ctx context.Context, name string, chat Chat, retry func(error) bool) (choice, error) {
	var first choice
	err := c.do(ctx, httpjson.Request{
		Method: http.MethodPost, Path: rowPath(name) + "/infer", Body: chat, Inference: true, Retry: retry,
		Decode: func(d *json.Decoder) error {
			var reply struct {
				Choices [1]*choice `json:"choices"`
				Error   any        `json:"error"`
			}
			switch err := d.Decode(&reply); {
			case err != nil:
				return err
			case reply.Error != nil:
				return errors.New(httpjson.Words(reply.Error))
			case reply.Choices[0] == nil:
				return errors.New("expected a chat completion, got no choices")
			}
			first = *reply.Choices[0]
			return nil
		},
	})
	if httpjson.Details(err).Status == http.StatusForbidden {
		err = fmt.Errorf("%w (the token needs the run:llms permission, which edit does not include, and the row's key must be allowed this model)", err)
	}
	return first, err
}
