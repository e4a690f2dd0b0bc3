package mcpd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
)

// RawChat is an OpenAI chat request that names no model.
type RawChat struct {
	Header http.Header
	Body   []byte
	// Stream is set when the body asks for a stream.
	Stream bool
}

// Forward sends a chat to the named row, with mcpd's token. It returns a 2xx reply unread, and the caller closes its
// body. Like Infer, it never sends a prompt that may have reached the model again.
func (c *Client) Forward(ctx context.Context, name string, chat RawChat) (resp *http.Response, _ error) {
	err := c.do(ctx, request{
		method: http.MethodPost, path: inferPath(name), header: chat.Header, body: chat.Body, inference: true,
		keep: func(kept *http.Response) { resp = kept },
	})
	if err == nil && chat.Stream {
		resp.Body = &eventStream{ReadCloser: resp.Body}
	}
	return resp, err
}

// bodyToPassOn is the body of a refusal as it came, unless its message had a secret in it.
func bodyToPassOn(body []byte, object map[string]any, message string) []byte {
	if !strings.Contains(message, redact.Mask) {
		return body
	}
	inner, _ := object["error"].(map[string]any)
	return openAIError(message, inner["type"], inner["code"])
}

func openAIError(message string, errorType, code any) []byte {
	body, _ := json.Marshal(map[string]any{"error": map[string]any{"message": message, "type": errorType, "code": code}}) // all came from JSON
	return body
}

// Response gives a failed Forward as an HTTP reply: the refusal as it came but for secrets, or else a 502 in OpenAI's shape.
// If the prompt may have reached the model, the reply tells OpenAI's clients not to send it again.
func (e *Error) Response() *http.Response {
	status, header, body := e.Status, e.header.Clone(), e.body
	if status < http.StatusBadRequest {
		status, header = http.StatusBadGateway, http.Header{"Content-Type": {"application/json"}}
		body = openAIError(e.Error(), e.Kind, nil)
	}
	if header == nil {
		header = http.Header{}
	}
	if header.Del("Content-Length"); e.MayHaveApplied {
		header.Set("X-Should-Retry", "false")
	}
	return &http.Response{
		StatusCode: status, Status: fmt.Sprintf("%d %s", status, http.StatusText(status)), Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}

// eventStream fails a stream that stops without its last event, which OpenAI's clients would take for a whole answer.
type eventStream struct {
	io.ReadCloser
	tail []byte
}

func (s *eventStream) Read(p []byte) (int, error) {
	const keep = 64
	n, err := s.ReadCloser.Read(p)
	s.tail = append(s.tail, p[max(n-keep, 0):n]...)
	s.tail = append(s.tail[:0], s.tail[max(len(s.tail)-keep, 0):]...)
	if errors.Is(err, io.EOF) && !bytes.HasSuffix(bytes.TrimSpace(s.tail), []byte("[DONE]")) {
		err = fmt.Errorf("the reply is no whole stream, since it ended without data: [DONE]: %w", io.ErrUnexpectedEOF)
	}
	return n, err
}
