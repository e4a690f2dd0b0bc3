package watch

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/httpserver"
	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/tiers"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// Serve watches and serves until ctx ends.
func Serve(ctx context.Context, t *tiers.Tiers, listener net.Listener, interval time.Duration, all bool, log *slog.Logger) error {
	w := newWatcher(t, interval, all, log)
	routes, err := w.routes()
	if err != nil {
		return err
	}
	log.Info("watching", "address", listener.Addr().String(), "interval", interval.String())
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() { w.run(ctx) })
	return httpserver.Run(ctx, listener, routes, time.Second, log)
}

func (w *watcher) routes() (http.Handler, error) {
	// Services may ask often, so they get a resolver with a cache, as a Go service has.
	cached, err := resolver.New(w.Client, resolver.WithTimeout(w.Timeout))
	if err != nil {
		return nil, err
	}
	registry, mux := prometheus.NewRegistry(), http.NewServeMux()
	registry.MustRegister(w)
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	// A tier that is down is no reason to restart the watch.
	mux.HandleFunc("GET /healthz", func(out http.ResponseWriter, _ *http.Request) {
		if w.stalled() {
			reply(out, http.StatusServiceUnavailable, map[string]string{"status": "stalled"})
		} else {
			reply(out, http.StatusOK, map[string]string{"status": "ok"})
		}
	})
	tier := func(out http.ResponseWriter, r *http.Request) {
		got, status := cached.Resolve(r.Context(), resolver.Tier(r.PathValue("tier"))), http.StatusOK
		if got.Cause == resolver.UnknownTier {
			status = http.StatusNotFound
		} else if !got.Found {
			status = http.StatusServiceUnavailable
		}
		reply(out, status, tierAnswer{got.Found, got.Name, got.Model, got.ID, got.Stale, string(got.Cause), got.Reason})
	}
	mux.HandleFunc("GET /tiers/{tier}", tier)
	mux.HandleFunc("GET /tiers/{tier}/{$}", tier)
	mux.HandleFunc("/", func(out http.ResponseWriter, _ *http.Request) {
		reply(out, http.StatusNotFound, map[string]string{"reason": "expected a GET of /metrics, /healthz, /tiers/fast or /tiers/heavy"})
	})
	return mux, nil
}

type tierAnswer struct {
	Found  bool   `json:"found"`
	Name   string `json:"name,omitempty"`
	Model  string `json:"model,omitempty"`
	ID     string `json:"id,omitempty"`
	Stale  bool   `json:"stale,omitempty"`
	Cause  string `json:"cause,omitempty"`
	Reason string `json:"reason"`
}

func reply(out http.ResponseWriter, status int, body any) {
	out.Header().Set("Content-Type", "application/json")
	out.Header().Set("Cache-Control", "no-store")
	out.WriteHeader(status)
	_ = json.NewEncoder(out).Encode(body) // fails only if the caller has left
}
