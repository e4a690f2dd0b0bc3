package mcpd

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
)

// maxReply is the size of the largest reply that is read into memory.
const maxReply = 32 << 20

// A write keeps running for this long after its caller cancels. Otherwise mcpd could apply it after we have undone it.
const writeGrace = 3 * time.Second

var defaultTransport = &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
	TLSHandshakeTimeout: 10 * time.Second,
	ForceAttemptHTTP2:   true,
	MaxIdleConnsPerHost: 16,
	IdleConnTimeout:     4 * time.Second, // under the 5 s after which a Node server hangs up
}

// try sends the request once. It follows no redirect, which could turn a write into a read or move the token.
func (c *Client) try(caller context.Context, req request, token string) *Error {
	ctx, cancel := tryContext(caller, req)
	timeOut := func() { cancel(fmt.Errorf("timed out after %s", c.timeout)) }
	// For an inference the timeout starts with the reply, since the model may think for long.
	begin := sync.OnceValue(func() *time.Timer { return time.AfterFunc(c.timeout, timeOut) })
	if !req.inference {
		begin()
	}
	ctx = redact.Scope(ctx)
	redact.Add(ctx, token)
	resp, err := c.send(ctx, req, token)
	if err == nil && resp.StatusCode/100 == 2 && req.keep != nil {
		resp.Body = keptBody{resp.Body, cancel}
		if err = req.keep(ctx, resp); err == nil {
			return nil
		}
		defer func() { _ = resp.Body.Close() }()
	}
	defer func() { begin().Stop(); cancel(nil) }()
	var inside *Error
	if errors.As(err, &inside) {
		return inside
	} else if err != nil {
		return lost(ctx, err, req.inference && caller.Err() != nil)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode/100 != 2 {
		begin()
		return refusal(ctx, resp, req.inference)
	}

	reply := &watchedReader{Reader: http.MaxBytesReader(nil, resp.Body, maxReply), begin: func() { begin() }}
	decoder := json.NewDecoder(reply)
	if err = req.decode(ctx, decoder); err == nil {
		// Reading to the end also frees the connection for the next request.
		if _, end := decoder.Token(); !errors.Is(end, io.EOF) {
			err = errors.New("more follows the JSON value")
		}
	}
	switch {
	case errors.As(reply.err, new(*http.MaxBytesError)):
		return badReply("its reply is larger than the limit of %d MiB", maxReply>>20)
	case reply.err != nil && req.inference && ctx.Err() != nil && caller.Err() == nil:
		return badReply("its reply began but did not end: %v", context.Cause(ctx))
	case reply.err != nil:
		return lost(ctx, reply.err, req.inference && caller.Err() != nil)
	case errors.As(err, &inside):
		return inside
	case err != nil:
		return badReply("its HTTP %d reply (%s) is not what was asked for: %s", resp.StatusCode,
			printable(ctx, BadReply, resp.Header.Get("Content-Type")), printable(ctx, BadReply, err.Error()))
	}
	return nil
}

func tryContext(caller context.Context, req request) (context.Context, context.CancelCauseFunc) {
	if req.landed == nil {
		return context.WithCancelCause(caller)
	}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(caller))
	stop := context.AfterFunc(caller, func() {
		select {
		case <-ctx.Done():
		case <-time.After(writeGrace):
			cancel(context.Cause(caller))
		}
	})
	return ctx, func(cause error) { stop(); cancel(cause) }
}

func (c *Client) send(ctx context.Context, req request, token string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, req.method, c.url+req.path, bytes.NewReader(req.body))
	if err != nil {
		return nil, err
	}
	if maps.Copy(r.Header, req.header); req.keep == nil { // a forwarded chat keeps its own
		r.Header.Set("Accept", "application/json")
		r.Header.Set("User-Agent", "pulumi-mcpctl")
	}
	if req.body != nil {
		r.Header.Set("Content-Type", "application/json")
	}
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := c.transport.RoundTrip(r)
	if err == nil && req.keep != nil {
		dropLogin(resp.Header, token)
	}
	return resp, err
}

func badReply(format string, args ...any) *Error {
	return &Error{Kind: BadReply, Message: fmt.Sprintf(format, args...), MayHaveApplied: true}
}

// lost describes a broken connection. gaveUp means that the caller stopped waiting for a model, which is not mcpd's fault.
func lost(ctx context.Context, err error, gaveUp bool) *Error {
	if errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(tls.RecordHeaderError)) {
		return &Error{Kind: BadReply, Message: printable(ctx, BadReply, err.Error())}
	}
	var op *net.OpError
	e := &Error{Kind: Unreachable, MayHaveApplied: !errors.As(err, &op) || op.Op != "dial" && op.Op != "proxyconnect"}
	if gaveUp {
		e.Kind = NoAnswer
	}
	switch {
	case ctx.Err() != nil:
		e.cause = context.Cause(ctx)
		e.Message = e.cause.Error()
	case errors.Is(err, io.EOF):
		e.Message = "the connection closed before a reply"
	default:
		e.Message = printable(ctx, Unreachable, err.Error())
	}
	return e
}

// keptBody cancels its request's context when it is closed.
type keptBody struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
}

func (b keptBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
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
