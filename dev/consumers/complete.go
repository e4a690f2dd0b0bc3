package consumers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

type object = map[string]any

// reply is a completion, put together from its chunks if it was streamed.
type reply struct {
	text, tool, arguments string
	thought               bool
	promptTokens          int
}

// complete sends a chat through the resolver's HTTPClient, as an OpenAI library would, but with no retry.
func complete(ctx context.Context, r *resolver.Resolver, tier resolver.Tier, chat object, messages ...mcpd.Message) (got reply, _ error) {
	chat["model"], chat["messages"], chat["max_tokens"] = tier, messages, answerLimit
	body, err := json.Marshal(chat)
	if err != nil {
		return got, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://tiers.invalid/v1/chat/completions", bytes.NewReader(body))
	if err != nil {
		return got, err
	}
	resp, err := r.HTTPClient().Do(req)
	if err != nil {
		return got, err
	}
	defer func() { _ = resp.Body.Close() }()
	switch body, err = io.ReadAll(resp.Body); {
	case err != nil:
	case resp.StatusCode != http.StatusOK:
		err = fmt.Errorf("HTTP %d: %.400s", resp.StatusCode, body)
	case chat["stream"] == true:
		err = got.addStream(body)
	default:
		err = got.add(body)
	}
	return got, err
}

func (r *reply) addStream(stream []byte) error {
	for line := range bytes.Lines(stream) {
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		if !isData {
			continue
		}
		if string(bytes.TrimSpace(data)) == "[DONE]" {
			return nil
		}
		if err := r.add(data); err != nil {
			return err
		}
	}
	return errors.New("the stream ended before [DONE]")
}

// add reads a whole completion, or one chunk of a stream.
func (r *reply) add(data []byte) error {
	type part struct {
		Content, Reasoning string
		ReasoningContent   string `json:"reasoning_content"`
		ToolCalls          []struct {
			Function struct{ Name, Arguments string }
		} `json:"tool_calls"`
	}
	var chunk struct {
		Error   any
		Choices []struct{ Message, Delta part }
		Usage   struct {
			PromptTokens int `json:"prompt_tokens"`
		}
	}
	if err := json.Unmarshal(data, &chunk); err != nil || chunk.Error != nil {
		return fmt.Errorf("expected a completion, got %.400s", data)
	}
	r.promptTokens = max(r.promptTokens, chunk.Usage.PromptTokens)
	for _, choice := range chunk.Choices {
		for _, p := range []part{choice.Message, choice.Delta} {
			r.text += p.Content
			r.thought = r.thought || p.Reasoning+p.ReasoningContent != "" || strings.HasPrefix(r.text, "<think>")
			for _, call := range p.ToolCalls {
				r.tool, r.arguments = r.tool+call.Function.Name, r.arguments+call.Function.Arguments
			}
		}
	}
	return nil
}
