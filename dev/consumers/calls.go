package consumers

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// A kind of call fails unless the reply is what it asked for. The kinds share no code with the provider's checks,
// so that a mistake in one cannot hide in the other.
type kind struct {
	name string
	call func(context.Context, *resolver.Resolver, resolver.Tier) error
}

var kinds = []kind{{"infer", infer}, {"stream", stream}, {"tool call", callTool}, {"JSON", askForJSON}, {"long prompt", sendLongPrompt}}

const (
	// answerLimit leaves a model room to think before it answers.
	answerLimit = 512
	// longPrompt is in words: more than a small context holds, and less than a swap proves by default.
	longPrompt = 6000
)

// nonce makes each prompt differ, so that no cache hides an outage.
func nonce() string { return rand.Text()[:8] }

func infer(ctx context.Context, r *resolver.Resolver, tier resolver.Tier) error {
	chat := mcpd.Prompt(nonce())
	chat.MaxTokens = answerLimit
	_, err := r.Infer(ctx, tier, chat)
	return err
}

func stream(ctx context.Context, r *resolver.Resolver, tier resolver.Tier) error {
	const word = "banana"
	got, err := complete(ctx, r, tier, object{"stream": true},
		mcpd.Message{Role: "system", Content: "You serve request " + nonce() + "."}, user(`Repeat "`+word+`" back to me.`))
	switch {
	case err != nil:
		return err
	case !strings.Contains(strings.ToLower(got.text), word):
		return fmt.Errorf("expected the word %q, got %.80q", word, got.text)
	case got.thought && tier == resolver.Fast:
		return fmt.Errorf("expected an answer at once, got thinking and then %.80q", got.text)
	}
	return nil
}

func callTool(ctx context.Context, r *resolver.Resolver, tier resolver.Tier) error {
	const name = "get_weather"
	tool := object{"type": "function", "function": object{"name": name, "parameters": schemaOf("city", "string")}}
	got, err := complete(ctx, r, tier, object{"stream": true, "tools": []object{tool}}, user("Request "+nonce()+": is it raining in Oslo?"))
	if err != nil {
		return err
	}
	var arguments struct{ City string }
	if got.tool != name || json.Unmarshal([]byte(got.arguments), &arguments) != nil || arguments.City == "" {
		return fmt.Errorf("expected a call of %s, got the call %.80q and the text %.80q", name, got.tool+got.arguments, got.text)
	}
	return nil
}

func askForJSON(ctx context.Context, r *resolver.Resolver, tier resolver.Tier) error {
	format := object{"type": "json_schema", "json_schema": object{"name": "triage", "strict": true, "schema": schemaOf("urgent", "boolean")}}
	got, err := complete(ctx, r, tier, object{"response_format": format}, user("Triage ticket "+nonce()+" in JSON."))
	if err != nil {
		return err
	}
	var answer struct{ Urgent *bool }
	if json.Unmarshal([]byte(got.text), &answer) != nil || answer.Urgent == nil {
		return fmt.Errorf("expected JSON that fits the schema, got %.80q", got.text)
	}
	return nil
}

func sendLongPrompt(ctx context.Context, r *resolver.Resolver, tier resolver.Tier) error {
	got, err := complete(ctx, r, tier, object{}, user(strings.Repeat("a ", longPrompt)+nonce()))
	if err == nil && 0 < got.promptTokens && got.promptTokens < longPrompt {
		return fmt.Errorf("a prompt of %d words was cut to %d tokens", longPrompt, got.promptTokens)
	}
	return err
}

func user(text string) mcpd.Message { return mcpd.Message{Role: "user", Content: text} }

// schemaOf describes an object with one member.
func schemaOf(member, jsonType string) object {
	return object{"type": "object", "properties": object{member: object{"type": jsonType}}, "required": []string{member}, "additionalProperties": false}
}
