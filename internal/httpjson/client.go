// Package httpjson is the one request path: typed errors, what is transient, retries, limits and scrubbing.
package httpjson

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/internal/version"
)

// MaxReply is the size of the largest reply that is read.
const MaxReply = 32 << 20

// A write in flight may outlive its caller by this much, so that it cannot land after its own undo.
const writeGrace = 3 * time.Second

var defaultTransport = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
	TLSHandshakeTimeout: 10 * time.Second,
	ForceAttemptHTTP2:   true,
	MaxIdleConnsPerHost: 16,
	IdleConnTimeout:     4 * time.Second, // under the 5 s after which a Node server hangs up
}

// Client calls one JSON server. It follows no redirect, which could turn a write into a read or move the token.
type Client struct {
	Name      string // what errors call the server
	Address   string
	Token     string
	Timeout   time.Duration
	Transport http.RoundTripper // nil for the default
}

// Request is one call.
type Request struct {
	Method string
	Path   string // already escaped
	Body   any
	// Decode reads a 2xx reply. It runs once for each try that gets one.
	Decode func(*json.Decoder) error
	// Inference marks a call that a model answers. Its reply may take as long to begin as the context allows.
	Inference bool
	// Retry says which failures are worth another try. The default is Transient.
	Retry func(error) bool
	// Landed makes the request a write. After a try with no clear answer it reads whether the write took effect.
	Landed func(context.Context) (bool, error)
}

// try sends the request once.
func (c *Client) try(caller context.Context, req Request, body []byte) (failure *Error) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(caller))
	defer cancel(nil)
	defer context.AfterFunc(caller, func() {
		if req.Landed != nil {
			select {
			case <-ctx.Done():
			case <-time.After(writeGrace):
			}
		}
		cancel(context.Cause(caller))
	})()
	timeout := time.AfterFunc(c.Timeout, func() { cancel(fmt.Errorf("timed out after %s", c.Timeout)) })
	defer timeout.Stop()
	if req.Inference {
		timeout.Stop()
	}

	defer func() {
		// The caller's patience ran out, which says nothing against mcpd: the model may be thinking.
		if failure != nil && failure.Lost && req.Inference && caller.Err() != nil {
			failure.Lost, failure.abandoned = false, true
		}
	}()

	resp, err := c.send(ctx, req, body)
	if err != nil {
		return lost(ctx, err)
	}
	defer func() { _ = resp.Body.Close() }()
	begin := sync.OnceFunc(func() {
		if req.Inference {
			timeout.Reset(c.Timeout)
		}
	})
	if resp.StatusCode/100 != 2 {
		begin()
		return refusal(ctx, resp, req.Inference)
	}

	reply := &watchedReader{Reader: http.MaxBytesReader(nil, resp.Body, MaxReply), begin: begin}
	decoder := json.NewDecoder(reply)
	if err = req.Decode(decoder); err == nil {
		// Reading to the end also frees the connection for the next request.
		if _, end := decoder.Token(); !errors.Is(end, io.EOF) {
			err = errors.New("more follows the JSON value")
		}
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](reply.err); tooLarge {
		return &Error{Message: fmt.Sprintf("its reply is larger than the limit of %d MiB", MaxReply>>20), MayHaveApplied: true}
	}
	switch {
	case reply.err != nil && req.Inference && ctx.Err() != nil && caller.Err() == nil:
		return &Error{Message: fmt.Sprintf("its reply began but did not end: %v", context.Cause(ctx))}
	case reply.err != nil:
		return lost(ctx, reply.err)
	case err != nil:
		message := fmt.Sprintf("its HTTP %d reply (%s) is not what was asked for: %v", resp.StatusCode, resp.Header.Get("Content-Type"), err)
		return &Error{Message: OneLine(ctx, message), MayHaveApplied: true}
	}
	return nil
}

func (c *Client) send(ctx context.Context, req Request, body []byte) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, req.Method, c.Address+req.Path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Accept", "application/json")
	r.Header.Set("User-Agent", "pulumi-mcpctl/"+version.Version)
	if body != nil {
		r.Header.Set("Content-Type", "application/json")
	}
	if c.Token != "" {
		r.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.Transport != nil {
		return c.Transport.RoundTrip(r)
	}
	return defaultTransport.RoundTrip(r)
}

func lost(ctx context.Context, err error) *Error {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	if badCertificate || notTLS {
		return &Error{Message: OneLine(ctx, err.Error())}
	}
	op, ok := errors.AsType[*net.OpError](err)
	e := &Error{Lost: true, MayHaveApplied: !ok || op.Op != "dial"}
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
		e.cause = err
	case errors.Is(err, io.EOF):
		err = errors.New("the connection closed before a reply")
	}
	e.Message = OneLine(ctx, err.Error())
	return e
}

// watchedReader tells a broken connection from broken JSON, which look alike to a decoder.
type watchedReader struct {
	io.Reader
	begin func() // called once there is more than the blank lines that some servers send while a model thinks
	err   error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if len(bytes.TrimSpace(p[:n])) > 0 {
		r.begin()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}
