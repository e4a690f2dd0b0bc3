package mcpd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
)

// maxCutMessage is how much is passed on of the message of a refusal that is too large to pass on whole.
const maxCutMessage = 4 << 10

// Response gives a failed Forward as an HTTP reply in OpenAI's shape. A refusal keeps its status and its words, with
// secrets masked. Any other failure is a 502. If the prompt may have reached the model, a header tells OpenAI's clients not to retry.
func (e *Error) Response() *http.Response {
	status, header := e.Status, e.header.Clone()
	if status < http.StatusBadRequest || header == nil {
		header = http.Header{}
	}
	if status < http.StatusBadRequest {
		status = http.StatusBadGateway
	}
	maps.DeleteFunc(header, func(name string, _ []string) bool { return strings.HasPrefix(name, "Content-") }) // they describe the old body
	header.Set("Content-Type", "application/json")
	if e.MayHaveApplied {
		header.Set("X-Should-Retry", "false")
	}
	body, _ := json.Marshal(e.openAIBody()) // it came from JSON
	return &http.Response{
		StatusCode: status, Status: fmt.Sprintf("%d %s", status, http.StatusText(status)), Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}

func (e *Error) openAIBody() map[string]any {
	if e.body != nil {
		return e.body
	}
	return map[string]any{"error": map[string]any{"message": e.Error(), "type": e.Kind, "param": nil, "code": nil}}
}

// serverError is an error as a server sent it, with its secrets still in it.
type serverError struct {
	object  map[string]any // nil if it is not a JSON object
	message string
	size    int
}

// errorName matches a type or a code such as "invalid_api_key" or "AuthenticationError".
var errorName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([a-z]+(_[a-z]+)+|[A-Za-z]+Error)$`) })

// inOpenAIShape returns the error as {"error": {"message": ..., "type": ...}}, which is all that OpenAI's libraries read.
// Every field is masked as for an error of the kind masking.
func (s serverError) inOpenAIShape(ctx context.Context, kind, masking Kind) map[string]any {
	limit := maxErrorText
	if s.size > maxErrorText {
		limit = maxCutMessage
	}
	mask := func(text string) string {
		if safe := masked(ctx, masking, text, limit); len(text) > limit || strings.Contains(safe, redact.Mask) {
			return safe
		}
		return text // with its line breaks, which masking removes
	}

	body := s.object
	inner, nested := body["error"].(map[string]any)
	if !nested {
		inner = body
	}
	if !nested || s.size > maxErrorText {
		body = map[string]any{"error": map[string]any{"type": inner["type"], "param": inner["param"], "code": inner["code"]}}
	}
	body = redact.JSON(ctx, body, mask).(map[string]any)
	safe, _ := body["error"].(map[string]any)
	if safe == nil { // the word "error" is itself a secret of this call
		safe = map[string]any{}
		body["error"] = safe
	}
	safe["message"] = mask(s.message)
	for _, field := range []string{"type", "code"} {
		if name, _ := inner[field].(string); errorName().MatchString(name) {
			safe[field] = printable(ctx, Failed, name) // the strict rules for a refused key would take the name for a key
		}
	}
	// go-openai and langchaingo drop the whole error if one of these is not a string.
	if _, ok := safe["type"].(string); !ok {
		safe["type"] = kind
	}
	if _, ok := safe["param"].(string); !ok && safe["param"] != nil {
		safe["param"] = nil
	}
	return body
}
