package mcpd

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
)

// maxHeldBack is how much of a stream may wait for its first content.
const maxHeldBack = 64 << 10

// eventStream passes server-sent events on one by one, and makes sure that every library notices a failure.
// It sends the failure both as an event in OpenAI's shape and as a read error, because langchaingo ignores the event.
type eventStream struct {
	io.Closer
	ctx     context.Context
	limited *io.LimitedReader // bounds one event
	lines   *bufio.Reader

	ready      bytes.Buffer // events that the caller has not read yet
	hasContent bool
	done       bool  // data: [DONE] has come
	err        error // what Read returns once ready is empty
}

// openStream replaces the reply's body with an eventStream. It returns the failure instead, if that is the first event or,
// with untilContent, if it comes before any content.
func openStream(ctx context.Context, resp *http.Response, untilContent bool) error {
	s := &eventStream{Closer: resp.Body, ctx: ctx, limited: &io.LimitedReader{R: resp.Body}}
	s.lines = bufio.NewReader(s.limited)
	for {
		if err := s.next(); err != nil {
			return err
		}
		if !untilContent || s.hasContent || s.done || s.ready.Len() > maxHeldBack {
			break
		}
	}
	resp.Body, resp.ContentLength = s, -1 // an error event changes the length
	resp.Header.Del("Content-Length")
	return nil
}

func (s *eventStream) Read(p []byte) (int, error) {
	for s.ready.Len() == 0 && s.err == nil {
		if err := s.next(); err != nil {
			s.err = s.end(err)
		}
	}
	if s.ready.Len() == 0 {
		return 0, s.err
	}
	return s.ready.Read(p)
}

// end returns the error that ends a stream which the caller has begun to read, and queues it as the last event.
func (s *eventStream) end(err error) error {
	if s.done {
		return io.EOF // the answer is whole, whatever happens after it
	} else if s.ctx.Err() != nil {
		return err // the caller has given up
	}
	failure := &Error{Kind: Unreachable, Message: printable(s.ctx, Unreachable, err.Error()), cause: err}
	errors.As(err, &failure)
	failure.Message, failure.MayHaveApplied = "the reply broke off: "+failure.Message, true
	event, _ := json.Marshal(map[string]any{"error": failure.openAIBody()["error"]}) // go-openai needs error to be the first field
	fmt.Fprintf(&s.ready, "data: %s\n\n", event)
	return failure
}

// next reads one event and adds it to ready, or else returns why the stream cannot go on.
func (s *eventStream) next() error {
	raw, err := s.readEvent()
	e := parseEvent(raw)
	s.hasContent = s.hasContent || e.hasContent
	if e.failure != nil {
		return refusalInside(s.ctx, e.failure)
	}
	if s.done = s.done || e.done; err == nil || e.done {
		s.ready.Write(raw)
		return nil
	}
	switch {
	case s.limited.N <= 0:
		return badReply("an event of its stream is larger than the limit of %d MiB", maxReply>>20)
	case errors.Is(err, io.EOF): // OpenAI's libraries would take this for a whole answer
		failure := badReply("its stream ended without data: [DONE]")
		failure.cause = io.ErrUnexpectedEOF
		return failure
	}
	return err
}

// readEvent reads up to and including the next blank line.
func (s *eventStream) readEvent() (raw []byte, _ error) {
	for s.limited.N = maxReply; ; {
		line, err := s.lines.ReadBytes('\n')
		if raw = append(raw, line...); err != nil || len(bytes.TrimSpace(line)) == 0 && len(raw) > len(line) {
			return raw, err
		}
	}
}

// event is what one server-sent event means.
type event struct {
	data             []byte
	failure          map[string]any // as the body of a refusal would hold it
	hasContent, done bool
}

func parseEvent(raw []byte) (e event) {
	var data []byte
	namedError := false
	for line := range bytes.Lines(bytes.TrimPrefix(raw, []byte("\ufeff"))) {
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch word := string(bytes.TrimSpace(value)); string(field) {
		case "", "id", "retry":
		case "event":
			namedError = namedError || word == "error"
		case "error": // llama.cpp's own field
			namedError, data = true, append(data, value...)
		case "data":
			if word == "[DONE]" {
				e.done = true
			} else {
				data = append(data, value...)
			}
		default: // a server that fails may write plain JSON into its stream
			data = append(data, line...)
		}
	}
	e.data = data
	if e.failure, e.hasContent = inspect(data); e.failure == nil && namedError {
		var cause any = cmp.Or(string(bytes.TrimSpace(data)), "the server sent an error event with no text")
		_ = json.Unmarshal(data, &cause) // plain text stays as it is
		e.failure = map[string]any{"error": cause}
	}
	return e
}

// inspect reads a completion or a chunk of one. It returns the error that it holds, in any of the forms that servers use.
func inspect(data []byte) (failure map[string]any, hasContent bool) {
	var reply struct {
		Error, Detail any
		Object, Type  string
		Choices       []struct {
			Error        any
			FinishReason string `json:"finish_reason"`
			Delta        map[string]any
		}
	}
	_ = json.Unmarshal(data, &reply) // what we cannot read is passed on, for the caller's library to judge
	if !isBlank(reply.Error) || reply.Object == "error" || reply.Type == "error" || reply.Detail != nil && reply.Choices == nil {
		_ = json.Unmarshal(data, &failure)
		delete(failure, "choices") // the model's own words must not be read as the cause
		return failure, false
	}
	for _, choice := range reply.Choices {
		if !isBlank(choice.Error) {
			return map[string]any{"error": choice.Error}, false
		} else if slices.Contains(brokeOffReasons, choice.FinishReason) {
			return map[string]any{"error": "finish_reason is " + choice.FinishReason}, false
		}
		for name, value := range choice.Delta {
			hasContent = hasContent || name != "role" && !isBlank(value)
		}
	}
	return nil, hasContent
}

func isBlank(value any) bool {
	list, isList := value.([]any)
	return value == nil || value == "" || value == false || isList && len(list) == 0
}
