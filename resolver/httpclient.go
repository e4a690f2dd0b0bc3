package resolver

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// maxRequest is the size of the largest chat request, images included.
const maxRequest = 64 << 20

const accepted = `expected a POST to /chat/completions whose model is "fast" or "heavy"`

// HTTPClient returns a client for any OpenAI library. It takes a chat completion whose model is a tier, whatever its
// host, and sends it to that tier's row through mcpd: without model, with mcpd's token in place of the library's key,
// and otherwise as it came. A stream passes through event by event, and a refusal comes in OpenAI's shape.
// It dials nothing but mcpd.
//
// Any other request is an error, and so is a tier with no row, which is a [MissError].
func (r *Resolver) HTTPClient() *http.Client { return &http.Client{Transport: byTier{r}} }

type byTier struct{ *Resolver }

func (t byTier) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	tier, chat, err := readChat(req)
	if err != nil {
		return nil, fmt.Errorf("resolver: %w", err)
	}
	err = t.call(req.Context(), tier, func(client *mcpd.Client, row Candidate) (err error) {
		resp, err = client.Forward(req.Context(), row.Name, chat) //nolint:bodyclose // the caller closes it
		return err
	})
	// OpenAI's libraries retry after any error from the transport. Only a reply can tell them not to.
	if e := mcpd.Details(err); (e.Status >= http.StatusBadRequest || e.MayHaveApplied) && req.Context().Err() == nil && !errors.As(err, new(*MissError)) {
		resp, err = e.Response(), nil
	}
	if err != nil {
		return nil, err
	}
	resp.Request = req
	return resp, nil
}

// readChat returns the tier that a request asks for, and its body without that.
func readChat(req *http.Request) (_ Tier, chat mcpd.RawChat, _ error) {
	if req.Body != nil {
		defer func() { _ = req.Body.Close() }()
	}
	if req.Method != http.MethodPost || !strings.HasSuffix(strings.TrimRight(req.URL.Path, "/"), "/chat/completions") || req.Body == nil {
		return "", chat, fmt.Errorf("%s, got %s %s", accepted, req.Method, req.URL.EscapedPath())
	}
	text := bytes.NewBuffer(make([]byte, 0, min(max(req.ContentLength, 0), maxRequest)+bytes.MinRead))
	if _, err := text.ReadFrom(io.LimitReader(req.Body, maxRequest+1)); err != nil {
		return "", chat, fmt.Errorf("cannot read the request: %w", err)
	} else if text.Len() > maxRequest {
		return "", chat, fmt.Errorf("the request is larger than the limit of %d MiB", maxRequest>>20)
	}
	model, chat, err := cutModel(text.Bytes())
	if err != nil {
		return "", chat, fmt.Errorf("%s, got a body that cannot be read: %w", accepted, err)
	}
	tier, err := mcpd.ParseTier(model)
	if err != nil {
		return "", chat, fmt.Errorf("%s, got the model %.80q", accepted, model)
	}
	chat.Header = withoutKeys(req.Header)
	return tier, chat, nil
}

// withoutKeys drops each header that may hold a key, whatever the library calls it, and those about the connection.
func withoutKeys(header http.Header) http.Header {
	dropped := []string{"auth", "key", "token", "secret", "cookie", "encoding", "length", "connection", "upgrade"}
	kept := make(http.Header, len(header))
	for name, values := range header {
		lower := strings.ToLower(name)
		if !slices.ContainsFunc(dropped, func(part string) bool { return strings.Contains(lower, part) }) {
			kept[name] = values
		}
	}
	return kept
}
