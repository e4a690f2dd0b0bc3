package mcpd

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/retry"
)

// RawChat is an OpenAI chat request that names no model.
type RawChat struct {
	Header http.Header
	Body   []byte
	// Stream is set when the body asks for a stream.
	Stream bool
}

// Forward sends a chat to the named row, with mcpd's token, and returns its 2xx reply. The caller closes the body.
// Like Infer, it never resends a prompt that may have reached the model.
//
// An error inside a 200 is returned as the refusal that it stands for. So for a stream, Forward waits for the first
// event or, if the call can still fail over, for the first content. If the stream fails after that, its last event is the
// error in OpenAI's shape, and reading on returns an [Error].
func (c *Client) Forward(ctx context.Context, name string, chat RawChat) (*http.Response, error) {
	var kept *http.Response
	keep := func(ctx context.Context, resp *http.Response) error {
		kept = resp
		if chat.Stream || strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
			return openStream(ctx, resp, retry.IsImpatient(ctx))
		}
		return checkWhole(ctx, resp)
	}
	if err := c.do(ctx, request{method: http.MethodPost, path: inferPath(name), header: chat.Header, body: chat.Body, inference: true, keep: keep}); err != nil {
		return nil, err
	}
	return kept, nil
}

// checkWhole fails a reply that holds an error in place of an answer. Any other reply is left for the caller to read.
func checkWhole(ctx context.Context, resp *http.Response) error {
	head, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	if err != nil {
		return err
	}
	if failure, _ := inspect(head); failure != nil {
		return refusalInside(ctx, failure)
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(head), resp.Body), resp.Body}
	return nil
}

// dropLogin removes the headers of a reply that could hand our login to the caller.
func dropLogin(header http.Header, token string) {
	maps.DeleteFunc(header, func(name string, values []string) bool {
		return name == "Set-Cookie" || token != "" && slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, token) })
	})
}
