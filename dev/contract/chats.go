package main

import (
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// This file tries the points about inference.

const (
	modelTimeout = 3 * time.Minute
	// answerLimit leaves a model room to think before it answers.
	answerLimit = 2048
	noSuchModel = "zz-trial-no-such-model"
)

type object = map[string]any

// ask sends a question with some more parameters, in the form that the source's backend has accepted.
func (l *lab) ask(ctx context.Context, row mcpd.Row, q mcpd.Question, more object) (mcpd.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, modelTimeout)
	defer cancel()
	maps.Copy(q.Chat, more)
	q.Form = l.ping.Form
	reply, err := l.client.Try(ctx, row.Name, q)
	if mcpd.KindOf(err) == mcpd.Failed { // as in a swap, such a failure counts only if it repeats
		return l.client.Try(ctx, row.Name, q)
	}
	return reply, err
}

// prompt returns a question that no cache has seen.
func prompt(text string) mcpd.Question {
	return mcpd.Question{Chat: object{"messages": mcpd.Prompt(text + " Request " + rand.Text()[:9] + ".").Messages}, MaxTokens: answerLimit}
}

func (l *lab) infer(ctx context.Context) finding {
	if l.source.ID == "" {
		return unclear.because(noSource)
	}
	err := mcpd.CanInfer(l.source.Type)
	if err == nil {
		l.ping, err = l.ask(ctx, l.source, mcpd.Ping(), nil)
	}
	if err == nil {
		return ok.because("%q answered", l.source.Name)
	}
	if kind := mcpd.KindOf(err); kind == mcpd.NotFound || kind == mcpd.BadReply || kind == mcpd.BadRequest {
		return l.judge(err)
	}
	return unclear.because("%q does not answer: %s", l.source.Name, l.judge(err).text)
}

func (l *lab) thinking(context.Context) finding {
	if l.ping.Text != "" {
		return notTried.because("the fast tier's model answered without thinking first")
	}
	return ok.because("a limit of one token got a reply with no text")
}

func (l *lab) usage(context.Context) finding {
	if l.ping.PromptTokens == 0 {
		return differs.because("the reply counts no tokens. Either mcpd or the backend leaves usage out")
	}
	return ok.because("the reply counts the prompt's tokens")
}

func (l *lab) inferOnCopy(ctx context.Context) finding {
	if _, err := l.ask(ctx, l.copied, mcpd.Ping(), nil); err != nil {
		return l.judge(err)
	}
	return ok.because("it answered")
}

func (l *lab) stream(ctx context.Context) finding {
	reply, err := l.ask(ctx, l.copied, prompt(`Repeat this word: "banana".`), object{"stream": true})
	if err != nil {
		return l.judge(err)
	}
	if reply.Text == "" && !reply.Thought && !reply.Truncated() {
		return fails.because("the stream holds no answer")
	}
	return ok.because("events with the answer, then [DONE]")
}

func (l *lab) tools(ctx context.Context) finding {
	tool := object{"name": "get_weather", "description": "Gets the current weather in a city.", "parameters": schemaWith("city")}
	reply, err := l.ask(ctx, l.copied, prompt("Call the get_weather tool for Oslo."), object{"tools": []object{{"type": "function", "function": tool}}})
	if err != nil {
		return l.judge(err)
	}
	if len(reply.Calls) == 0 {
		return differs.because("the reply has no tool call. Either mcpd drops tools, or the model did not use one")
	}
	return ok.because("the model called the tool")
}

func (l *lab) format(ctx context.Context) finding {
	const key = "chosen_hue" // no model would choose it by itself
	format := object{"type": "json_schema", "json_schema": object{"name": "answer", "strict": true, "schema": schemaWith(key)}}
	reply, err := l.ask(ctx, l.copied, prompt("Pick a colour. Answer in JSON."), object{"response_format": format})
	if err != nil {
		return l.judge(err)
	}
	if !strings.Contains(reply.Text, key) {
		return differs.because("the answer ignores the schema. Either mcpd or the backend drops it")
	}
	return ok.because("the answer follows the schema")
}

func schemaWith(key string) object {
	return object{"type": "object", "properties": object{key: object{"type": "string"}}, "required": []string{key}, "additionalProperties": false}
}

// anyModel leaves the copy on a model that does not exist, so that the points after it can see a backend's refusal.
func (l *lab) anyModel(ctx context.Context) finding {
	if err := l.updateRow(ctx, &l.copied, mcpd.Fields{mcpd.FieldModel: noSuchModel}); mcpd.KindOf(err) == mcpd.BadRequest {
		return harmless(l.judge(err)) // a swap to a model that is not served must fail in any case
	} else if err != nil {
		return l.judge(err)
	}
	return ok.because("it stored %s", noSuchModel)
}

func (l *lab) rowModel(ctx context.Context) finding {
	if _, l.refusal = l.ask(ctx, l.copied, mcpd.Ping(), nil); l.refusal == nil {
		return differs.because("it answered. Either the backend takes any name, or mcpd did not use the row's new model. Set gateway in your stack")
	}
	if noReply(l.refusal) {
		return l.judge(l.refusal)
	}
	return ok.because("the inference failed")
}

func (l *lab) backendError(context.Context) finding {
	if !showsCause(l.refusal) {
		return fails.because("the product cannot tell that the model is not served from %s", describe(l.refusal))
	}
	return ok.because("%s", describe(l.refusal))
}

func (l *lab) streamError(ctx context.Context) finding {
	switch _, err := l.ask(ctx, l.copied, mcpd.Ping(), object{"stream": true}); {
	case err == nil:
		return fails.because("the refusal looks like an answer")
	case noReply(err):
		return l.judge(err)
	case !showsCause(err):
		return fails.because("the cause is lost: %s", describe(err))
	}
	if status := l.wire.last(http.MethodPost).status; status != http.StatusOK {
		return ok.because("a status, HTTP %d", status)
	}
	return ok.because("an event inside a 200")
}

func (l *lab) requestModel(ctx context.Context) finding {
	switch _, err := l.ask(ctx, l.copied, mcpd.Ping(), object{"model": l.source.Model}); {
	case err == nil:
		return ok.because("used in place of the row's")
	case mcpd.KindOf(err) == mcpd.KindOf(l.refusal):
		return ok.because("ignored")
	default:
		return l.judge(err)
	}
}

// noReply reports whether an inference failed before the backend could answer or refuse it.
func noReply(err error) bool {
	kind := mcpd.KindOf(err)
	return kind == "" || kind == mcpd.Unreachable || kind == mcpd.RateLimited || kind == mcpd.NoAnswer
}

// showsCause reports whether the product reads err as a backend's refusal, and not as an outage to wait for.
func showsCause(err error) bool {
	e := mcpd.Details(err)
	// A key that is limited to some models is refused for any other.
	return e.Kind == mcpd.UnknownModel || e.Kind == mcpd.BadKey || e.Kind == mcpd.BadRequest || e.Kind == mcpd.Failed && e.Status/100 == 4
}
