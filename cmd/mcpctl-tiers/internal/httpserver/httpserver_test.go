package httpserver_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/httpserver"
)

// pipeListener accepts one connection in memory, since a real socket would stop the fake clock.
type pipeListener struct {
	conns chan net.Conn
	once  sync.Once
}

func (l *pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *pipeListener) Close() error { l.once.Do(func() { close(l.conns) }); return nil }
func (*pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

const finishTime = 25 * time.Second

// exchange sends raw text, stops the server after stopAfter, and returns all that came back until the connection closed.
func exchange(t *testing.T, request string, stopAfter time.Duration, handler http.HandlerFunc) (reply string, took time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		client, server := net.Pipe()
		listener := &pipeListener{conns: make(chan net.Conn, 1)}
		listener.conns <- server
		ctx, stop := context.WithTimeout(t.Context(), stopAfter)
		defer stop()
		ended, start := make(chan error), time.Now()
		go func() { ended <- httpserver.Run(ctx, listener, handler, finishTime, slog.New(slog.DiscardHandler)) }()
		_, err := io.WriteString(client, request)
		require.NoError(t, err)
		text, err := io.ReadAll(client)
		require.NoError(t, err)
		reply, took = string(text), time.Since(start)
		require.NoError(t, <-ended)
	})
	return reply, took
}

const promise = "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n"

func TestAClientThatPromisesABodyAndSendsNoneIsClosed(t *testing.T) {
	for _, request := range []string{promise, "GET / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"} {
		for _, handler := range []http.HandlerFunc{http.NotFound, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body) }} {
			_, took := exchange(t, request, time.Hour, handler)
			assert.InDelta(t, 30, took.Seconds(), 1)
		}
	}
}

func TestRequestsUnderWayGetTheirTimeToFinish(t *testing.T) {
	const stopAfter = 2 * time.Minute // past the read timeout, which must not end a slow reply
	for takes, want := range map[time.Duration]string{stopAfter + 20*time.Second: "finished", time.Hour: "shutting down"} {
		reply, took := exchange(t, promise+"{}", stopAfter, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.ReadAll(r.Body)
			select {
			case <-time.After(takes):
				_, _ = io.WriteString(w, "finished")
			case <-r.Context().Done():
				_, _ = io.WriteString(w, context.Cause(r.Context()).Error())
			}
		})
		assert.Contains(t, reply, want)
		assert.Equal(t, min(takes, stopAfter+finishTime), took)
	}
}
