package serve

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// writeTimeout ends the call of a caller that stays connected but has stopped reading, so that it frees the model.
const writeTimeout = time.Minute

// call is the reply to one request. It records what the log line needs.
type call struct {
	http.ResponseWriter
	began   time.Time
	route   string
	status  int
	refusal refusal
}

// Unwrap lets the proxy flush each event.
func (c *call) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *call) WriteHeader(status int) {
	c.status = status
	c.ResponseWriter.WriteHeader(status)
}

func (c *call) Write(p []byte) (int, error) {
	_ = http.NewResponseController(c).SetWriteDeadline(time.Now().Add(writeTimeout)) // if the connection is gone, the write says so
	return c.ResponseWriter.Write(p)
}

// log writes the call's line. It leaves out what a caller or a backend wrote, since either can quote the prompt.
func (c *call) log(log *slog.Logger) {
	level, line := slog.LevelInfo, []any{
		"route", c.route, "tier", c.Header().Get(resolver.TierHeader), "row", c.Header().Get(resolver.RowHeader),
		"status", c.status, "latencyMs", float64(time.Since(c.began).Microseconds()) / 1000,
	}
	if c.refusal.code != "" {
		line = append(line, "code", c.refusal.code)
	}
	if c.refusal.status >= http.StatusInternalServerError {
		line = append(line, "error", c.refusal.message)
	}
	if c.refusal.code != "" || c.status >= http.StatusBadRequest {
		level = slog.LevelWarn
	}
	log.Log(context.Background(), level, "call", line...)
}
