// Package serve is an OpenAI-compatible endpoint whose models are the tiers. It checks the caller's key and logs each
// call. Tiers, retries and failover are left to the resolver's HTTPClient.
package serve

import (
	"crypto/subtle"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httputil"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// KeyVariable is the environment variable that holds the key which callers must send.
const KeyVariable = "MCPCTL_TIERS_API_KEY"

const (
	chatRoute   = "POST /chat/completions"
	modelsRoute = "GET /models"

	modelList = `{"object":"list","data":[{"id":"fast","object":"model","created":0,"owned_by":"mcpctl"},` +
		`{"id":"heavy","object":"model","created":0,"owned_by":"mcpctl"}]}`

	// abortDelay is how long a caller gets to read a failed stream's last event before its connection is cut.
	abortDelay = time.Second
)

type handler struct {
	key   string
	proxy *httputil.ReverseProxy
	log   *slog.Logger
}

// Handler serves the tiers of r to callers that send key.
func Handler(r *resolver.Resolver, key string, log *slog.Logger) http.Handler {
	return &handler{key, &httputil.ReverseProxy{
		Transport: r.HTTPClient().Transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Path, r.Out.URL.RawPath = "/chat/completions", ""
			// HTTPClient drops the usual headers for keys. Here we know the key, so we can find it in any header.
			maps.DeleteFunc(r.Out.Header, func(_ string, values []string) bool {
				return slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, key) })
			})
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) { refusalFor(r.Context(), err).send(w) },
		ErrorLog:     slog.NewLogLogger(slog.DiscardHandler, slog.LevelWarn), // its only news is a broken stream, which the call's line reports
	}, log}
}

func (h *handler) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	// People give a base URL with or without /v1 and a trailing slash.
	route := r.Method + " " + strings.TrimPrefix(path.Clean(r.URL.Path), "/v1")
	if route == "GET /healthz" || route == "HEAD /healthz" {
		sendJSON(out, http.StatusOK, `{"status":"ok"}`)
		return
	}
	w := &call{ResponseWriter: out, began: time.Now()}
	if route == chatRoute || route == modelsRoute {
		w.route = route // any other path is the caller's text, and could hold a key
	}
	defer w.log(h.log)
	switch {
	case !h.hasKey(r):
		refusal{http.StatusUnauthorized, "invalid_api_key", "wrong or missing API key: expected the value of this server's " + KeyVariable}.send(w)
	case route == chatRoute:
		h.chat(w, r)
	case route == modelsRoute:
		sendJSON(w, http.StatusOK, modelList)
	default:
		refusal{http.StatusNotFound, "unknown_url",
			fmt.Sprintf("expected POST /v1/chat/completions or GET /v1/models, got %.100q", r.Method+" "+r.URL.Path)}.send(w)
	}
}

func (h *handler) hasKey(r *http.Request) bool {
	given, err := clean.Token(r.Header.Get("Authorization"))
	return err == nil && subtle.ConstantTimeCompare([]byte(given), []byte(h.key)) == 1
}

// chat forwards a call. When a reply breaks off, the proxy panics to cut the connection, which every library reports as an error.
func (h *handler) chat(w *call, r *http.Request) {
	returned := false
	defer func() {
		switch {
		case returned:
		case r.Context().Err() != nil:
			w.refusal = refusalFor(r.Context(), nil)
		default:
			w.refusal.code = "broke_off"
			// Node discards what it has not yet read of a connection that is cut, and so would lose the error's text.
			select {
			case <-r.Context().Done():
			case <-time.After(abortDelay):
			}
		}
	}()
	h.proxy.ServeHTTP(w, r)
	returned = true
}

func sendJSON(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body+"\n") // fails only if the caller has left
}
