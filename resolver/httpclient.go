package resolver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// maxRequest is the size of the largest chat request, images included.
const maxRequest = 64 << 20

// The headers with which [Resolver.HTTPClient] says where it sent a call. The row's name is escaped as in a URL's path.
const (
	TierHeader = "X-Mcpctl-Tier"
	RowHeader  = "X-Mcpctl-Row"
)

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
	var asked string
	err = t.call(req.Context(), tier, func(ctx context.Context, row Candidate) (err error) {
		asked = row.Name
		resp, err = t.client.Forward(ctx, row.Name, chat) //nolint:bodyclose // the caller closes it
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
	resp.Header.Set(TierHeader, string(tier))
	resp.Header.Set(RowHeader, url.PathEscape(asked))
	return resp, nil
}

// readChat returns the tier that a request asks for, and its body without that.
func readChat(req *http.Request) (_ Tier, chat mcpd.RawChat, _ error) {
	if req.Body != nil {
		defer func() { _ = req.Body.Close() }()
	}
	if req.Method != http.MethodPost || !strings.HasSuffix(strings.TrimRight(req.URL.Path, "/"), "/chat/completions") {
		return "", chat, notAccepted("%s %s", req.Method, req.URL.EscapedPath())
	}
	text, err := readBody(req)
	if err != nil {
		return "", chat, err
	}
	model, chat, err := cutModel(text)
	if err != nil {
		return "", chat, notAccepted("a body that cannot be read: %v", err)
	}
	tier, err := mcpd.ParseTier(model)
	if err != nil {
		return "", chat, &mcpd.Error{Kind: mcpd.UnknownModel, Message: fmt.Sprintf(`expected the model "fast" or "heavy", got the model %.80q`, model)}
	}
	chat.Header = withoutKeys(req.Header)
	return tier, chat, nil
}

func notAccepted(got string, args ...any) error {
	return &mcpd.Error{Kind: mcpd.BadRequest, Message: accepted + ", got " + fmt.Sprintf(got, args...)}
}

var errTooLarge = fmt.Errorf("the request is larger than the limit of %d MiB (%w)", maxRequest>>20, &http.MaxBytesError{Limit: maxRequest})

func readBody(req *http.Request) ([]byte, error) {
	if req.ContentLength > maxRequest {
		return nil, errTooLarge
	} else if req.Body == nil {
		return nil, nil
	}
	text := bytes.NewBuffer(make([]byte, 0, max(req.ContentLength, 0)+bytes.MinRead))
	if _, err := text.ReadFrom(io.LimitReader(req.Body, maxRequest+1)); err != nil {
		return nil, fmt.Errorf("%w: %w", notAccepted("a body that broke off"), err)
	} else if text.Len() > maxRequest {
		return nil, errTooLarge
	}
	return text.Bytes(), nil
}

// withoutKeys drops each header that may hold a key, whatever the library calls it, and those about the connection.
func withoutKeys(header http.Header) http.Header {
	dropped := []string{"auth", "key", "token", "secret", "cookie", "encoding", "length", "connection", "upgrade", "expect"}
	kept := make(http.Header, len(header))
	for name, values := range header {
		lower := strings.ToLower(name)
		if !slices.ContainsFunc(dropped, func(part string) bool { return strings.Contains(lower, part) }) {
			kept[name] = values
		}
	}
	return kept
}
