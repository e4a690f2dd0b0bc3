// Package httpserver runs the HTTP servers of watch and serve, so that both have the same timeouts and stop in the same way.
package httpserver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// ReadTimeout is how long a client has to send a whole request. It does not limit the reply.
const ReadTimeout = 30 * time.Second

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 10 * time.Minute
	// replyTime is how long cancelled requests get to send their error.
	replyTime = time.Second
)

// ErrStopping is the cause with which a request is cancelled when the server can wait for it no longer.
var ErrStopping = errors.New("the server is shutting down")

// Listen opens the address of a --listen flag.
func Listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: expected a free address such as 127.0.0.1:9863 or :9863: %w", err)
	}
	return listener, nil
}

// Run serves until ctx ends. It then accepts no new requests, and gives those under way finishTime before it cancels them.
func Run(ctx context.Context, listener net.Listener, handler http.Handler, finishTime time.Duration, log *slog.Logger) error {
	requests, cancelRequests := context.WithCancelCause(context.Background())
	defer cancelRequests(nil)
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: headerTimeout, ReadTimeout: ReadTimeout, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context { return requests }, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	defer func() { _ = server.Close() }()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	defer time.AfterFunc(finishTime, func() { cancelRequests(ErrStopping) }).Stop()
	finishing, cancel := context.WithTimeout(context.Background(), finishTime+replyTime)
	defer cancel()
	_ = server.Shutdown(finishing) // Close ends what is left
	return nil
}
