package mcpd

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
)

const (
	// maxErrorBody is how much of a refusal is read. Some servers quote the whole prompt in one.
	maxErrorBody = 4 << 20
	// maxErrorText is how much of a refusal is searched for its cause, and the largest one that is passed on whole.
	maxErrorText    = 64 << 10
	maxErrorMessage = 600
)

// cannotParse is llama.cpp's 500 for an answer that it cannot read, as one of a single token can be.
const cannotParse = "failed to parse input"

// meaning is how a failure is read.
type meaning struct {
	kind Kind
	// unread is set when the request cannot have been acted on.
	unread bool
}

// byWords reads a failed inference by what it says, whatever its status: gateways, and mcpd too, wrap each other's
// errors. The first row that matches wins. The words are those of LiteLLM, vLLM, Ollama, llama.cpp, llama-swap,
// OpenRouter, OpenAI, Anthropic and Node.
var byWords = []struct {
	meaning
	words string
}{
	{meaning{Failed, false}, cannotParse + `|error parsing tool call`}, // first, since these quote what the model said
	{meaning{NoCredit, true}, `insufficient[_ ](quota|balance|credits|funds)|credit balance|requires more credits|exceeded your current quota` +
		`|budget has been exceeded|exceeded ?budget|budget_exceeded|crossed budget|billing_(error|hard_limit|not_active)|usage limits?\b`},
	{meaning{BadKey, true}, `authentication[_ ]?error|permission[_ ]?(denied)?[_ ]?error|access_denied|not allowed to access` +
		`|(invalid|incorrect)[_ ](x-)?api[_ -]key|api key not valid|resolve (the )?(api )?key|key (is )?not resolved`},
	{meaning{Failed, true}, `"file not found"`}, // llama.cpp, of a wrong path
	{meaning{BadRequest, true}, `requires moderation`},
	{meaning{UnknownModel, true}, `invalid model name|no healthy deployments for this model|llm provider not provided|\bnot_?found_?error` +
		`|model_not_found|(^|[^\w-])model (\S+ )?(does not exist|not exist|(was |is )?not found)|unknown model|no such model` +
		`|no router for requested model|could not find (real modelid|suitable inference handler)|not a valid model|no endpoints found for`},
	{meaning{BadRequest, true}, `max_(completion_|output_)?tokens|budget_tokens|disable_fallbacks|unsupportedparams`},
	{meaning{Failed, false}, `out of memory|failed to load|(unable to|error) load(ing)? model|runner process has terminated` +
		`|exited prematurely|unable to start process`},
	{meaning{SlotTaken, true}, `model limit reached`},
	{meaning{Unavailable, false}, `litellm\.timeout`},
	{meaning{Starting, true}, `cannot connect to host|connection refused|econnrefused|\benotfound|eai_again|ehostunreach|no route to host` +
		`|all connection attempts failed|no deployments available|loading model|model is (still |currently )?loading|is offline`},
	// LiteLLM says "Connection error." of a closed port, and also of a backend that died with the prompt in hand.
	{meaning{Starting, false}, `connection error\.|fetch failed|server disconnected|connection reset|econnreset|socket hang up|other side closed`},
	{meaning{Unavailable, true}, `overloaded|server (is )?busy|ratelimiterror`},
	{meaning{Unavailable, false}, `timeout ?error|timed out|time-?out\b|etimedout|bad gateway|adapter (failure|error)\W*$`},
}

var compiledWords = sync.OnceValue(func() (compiled []*regexp.Regexp) {
	for _, row := range byWords {
		compiled = append(compiled, regexp.MustCompile(row.words))
	}
	return compiled
})

// byStatus gives the meaning when no row of byWords matches. Some statuses mean one thing from mcpd, and another from a backend.
var byStatus = map[int]struct{ mcpd, backend meaning }{
	400: {meaning{BadRequest, true}, meaning{BadRequest, true}},
	401: {meaning{TokenRefused, true}, meaning{BadKey, true}},
	402: {meaning{NoCredit, true}, meaning{NoCredit, true}},
	403: {meaning{Forbidden, true}, meaning{BadKey, true}},
	404: {meaning{NotFound, true}, meaning{Failed, true}},
	408: {meaning{Unavailable, false}, meaning{Unavailable, false}},
	409: {meaning{Conflict, true}, meaning{Failed, true}},
	422: {meaning{BadRequest, true}, meaning{BadRequest, true}},
	429: {meaning{RateLimited, true}, meaning{Unavailable, true}},
	502: {meaning{Unavailable, false}, meaning{Unavailable, false}},
	503: {meaning{Unavailable, true}, meaning{Unavailable, true}},
	504: {meaning{Unavailable, false}, meaning{Unavailable, false}},
	529: {meaning{Unavailable, true}, meaning{Unavailable, true}},
}

func statusMeaning(status int, fromBackend bool) meaning {
	switch row, ok := byStatus[status]; {
	case ok && fromBackend:
		return row.backend
	case ok:
		return row.mcpd
	case status/100 == 3:
		return meaning{BadReply, true}
	}
	return meaning{Failed, status/100 == 4}
}

var innerStatus = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:http|status|code|returned|error|failure|adapter|upstream)\W{1,3}([45]\d\d)\b`)
})

// statusIn returns the HTTP status that an error's text names, or 0.
func statusIn(text string) (status int) {
	if m := innerStatus().FindStringSubmatch(searchable(text)); m != nil {
		status, _ = strconv.Atoi(m[1])
	}
	return status
}

func searchable(text string) string { return strings.ToLower(text[:min(len(text), maxErrorText)]) }

var proxyPage = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<html|no healthy upstream|upstream connect error`) })

// inferenceMeaning reads the failure of an inference. text is all of its body, and object that body as JSON, if it is.
func inferenceMeaning(status int, text string, object map[string]any) meaning {
	text = searchable(text)
	_, nested := object["error"].(map[string]any)
	fromBackend := nested || object["object"] == "error" || object["detail"] != nil
	// LiteLLM appends the errors of its fallbacks. The first error is the cause, but any of the backends may have got the prompt.
	if own, fallback, ok := strings.Cut(text, "error doing the fallback"); ok {
		read := inferenceMeaning(status, own, object)
		return meaning{read.kind, read.unread && inferenceMeaning(status, strings.ReplaceAll(fallback, "error doing the fallback", ""), object).unread}
	}
	if status == http.StatusNotFound && strings.Contains(text, "llm not found") {
		return statusMeaning(status, false) // the row's name could hold any of the words
	}
	// mcpd's 502, and a 200 that holds an error, only wrap a backend's failure, so read the status that the text names.
	wrapped := status == http.StatusOK || status == http.StatusBadGateway && object["error"] != nil
	if wrapped {
		status, fromBackend = cmp.Or(statusIn(text), http.StatusInternalServerError), true
	}
	// A proxy's own page may be about mcpd or about the backend, so it proves nothing of the row.
	if object == nil && status >= http.StatusInternalServerError && !wrapped && proxyPage().MatchString(text) {
		return meaning{Unavailable, strings.Contains(text, "no healthy upstream")}
	}
	read := statusMeaning(status, fromBackend)
	if read.kind == TokenRefused || read.kind == Forbidden || read.kind == NoCredit {
		return read
	}
	for i, words := range compiledWords() {
		// A refused key or request is never temporary, even if its text also says something like "timeout".
		if row := byWords[i]; words.MatchString(text) && (!row.kind.Temporary() || read.kind != BadKey && read.kind != BadRequest) {
			return meaning{row.kind, row.unread && status != http.StatusGatewayTimeout}
		}
	}
	return read
}

// refusal reads a reply that is not 2xx.
func refusal(ctx context.Context, resp *http.Response, inference bool) *Error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // if the body breaks off, the status is still worth reporting
	var object map[string]any
	message := string(body)
	if json.Unmarshal(body, &object) == nil {
		message = cmp.Or(words(object), message)
	}
	read := statusMeaning(resp.StatusCode, false)
	switch {
	case read.kind == BadReply:
		message = "a redirect to " + resp.Header.Get("Location") + ", which is not followed; use the final address"
	case inference:
		read = inferenceMeaning(resp.StatusCode, string(body), object)
	case resp.StatusCode == http.StatusUnprocessableEntity && object["status"] != nil: // mcpd tried the row's key
		read.kind = BadKey
	default:
		read.unread = resp.StatusCode < http.StatusInternalServerError // after a 5xx from a proxy, mcpd may still apply a write
	}
	masking := read.kind
	if inference && (read.kind == TokenRefused || read.kind == Forbidden) {
		masking = BadKey // it may be a backend's refusal, in mcpd's own shape
	}
	message = cmp.Or(strings.TrimSpace(message), http.StatusText(resp.StatusCode))
	e := &Error{
		Kind: read.kind, Status: resp.StatusCode, MayHaveApplied: !read.unread, RetryAfter: retryAfter(resp.Header.Get("Retry-After")),
		Message: printable(ctx, masking, message), header: resp.Header,
	}
	if inference {
		e.body = serverError{object, message, len(body)}.inOpenAIShape(ctx, e.Kind, masking)
	}
	return e
}

// refusalInside reads an error that came inside a 200 as if the server had sent it as a refusal. object is the error
// as the body of that refusal would hold it.
func refusalInside(ctx context.Context, object map[string]any) *Error {
	text, _ := json.Marshal(object) // it came from JSON
	read, message := inferenceMeaning(http.StatusOK, string(text), nil), words(object)
	return &Error{
		Kind: read.kind, Status: cmp.Or(statusIn(string(text)), http.StatusBadGateway), MayHaveApplied: !read.unread,
		Message: printable(ctx, read.kind, message), body: serverError{object, message, len(text)}.inOpenAIShape(ctx, read.kind, read.kind),
	}
}

// brokeOff reads the error inside an inference's 200.
func brokeOff(ctx context.Context, cause any) *Error {
	text, _ := json.Marshal(cause) // it came from JSON
	kind := inferenceMeaning(http.StatusOK, string(text), nil).kind
	return &Error{Kind: kind, Status: http.StatusOK, MayHaveApplied: true, Message: "the reply broke off: " + printable(ctx, kind, words(cause))}
}

// printable makes a server's text fit for a message.
func printable(ctx context.Context, kind Kind, text string) string {
	return masked(ctx, kind, text, maxErrorMessage)
}

func masked(ctx context.Context, kind Kind, text string, limit int) string {
	if kind == BadKey {
		return redact.Refusal(ctx, text, limit)
	}
	return redact.Text(ctx, text, limit)
}

// words finds the message in a JSON error body. Servers nest it in several ways, and the cause may lie below a
// general message.
func words(body any) string {
	var parts []string
	switch v := body.(type) {
	case nil:
		return ""
	case string:
		return v
	case map[string]any:
		for _, key := range []string{"error", "message", "detail", "details", "cause"} {
			parts = append(parts, words(v[key]))
		}
		if metadata, ok := v["metadata"].(map[string]any); ok {
			parts = append(parts, words(metadata["raw"]))
		}
	}
	if parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" }); len(parts) > 0 {
		return strings.Join(parts, ": ")
	}
	text, _ := json.Marshal(body) // it came from JSON
	return string(text)
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
