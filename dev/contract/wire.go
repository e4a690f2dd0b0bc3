package main

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// pause is the least time between two requests. It holds a run to 30 of the 100 or so requests that mcpd allows in a
// minute, which leaves the rest for services at the same address.
var pause = 2 * time.Second

// wire is the transport under the product's client. It spaces the requests out, and records what the client hides:
// which form of a request worked, and with what status. It is for one request at a time.
type wire struct {
	network http.RoundTripper
	log     []exchange
	next    time.Time // the earliest time for the next request
}

// exchange is one request. Its status is 0 if no reply came.
type exchange struct {
	method, body string
	status       int
}

func (w *wire) RoundTrip(r *http.Request) (*http.Response, error) {
	select {
	case <-time.After(time.Until(w.next)):
	case <-r.Context().Done():
		return nil, context.Cause(r.Context())
	}
	w.next = time.Now().Add(pause)
	sent := exchange{method: r.Method}
	if body, err := r.GetBody(); err == nil {
		text, _ := io.ReadAll(body) // it is in memory
		sent.body = string(text)
	}
	resp, err := w.network.RoundTrip(r)
	if err == nil {
		sent.status = resp.StatusCode
	}
	w.log = append(w.log, sent)
	return resp, err
}

// last returns the latest request with this method.
func (w *wire) last(method string) exchange {
	for _, e := range slices.Backward(w.log) {
		if e.method == method {
			return e
		}
	}
	return exchange{}
}

// send makes a request to one row that the product's client has no method for. It returns the status, or 0 if no reply came.
func (l *lab) send(ctx context.Context, method, idOrName, body string) int {
	ctx, cancel := context.WithTimeout(ctx, mcpd.DefaultTimeout)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, method, l.client.URL()+"/api/v1/llms/"+url.PathEscape(idOrName), strings.NewReader(body))
	if err != nil {
		return 0
	}
	if token := l.client.Token(); token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	if body != "" {
		r.Header.Set("Content-Type", "application/json")
	}
	resp, err := l.wire.RoundTrip(r)
	if err != nil {
		return 0
	}
	_ = resp.Body.Close()
	return resp.StatusCode
}
