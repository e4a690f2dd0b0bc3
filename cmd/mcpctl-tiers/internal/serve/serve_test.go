package serve_test

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/serve"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

const (
	key      = "the-callers-key"
	chatPath = "/v1/chat/completions"
	aChat    = `{"model":"fast","messages":[{"role":"user","content":"a private prompt"}]}`
	aStream  = `{"model":"fast","stream":true,"messages":[{"role":"user","content":"a private prompt"}]}`
	anEvent  = `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n"
	backend  = "http://vllm.example"
)

// endpoint is serve on a loopback port, in front of a stand-in mcpd with only a fast tier.
type endpoint struct {
	*httptest.Server
	t      *testing.T
	mcpd   *mcpdtest.Server
	toMcpd *http.Transport
	open   atomic.Int64 // connections from callers and to mcpd
	log    bytes.Buffer
}

type countedConn struct {
	net.Conn
	closed func()
}

func (c countedConn) Close() error { c.closed(); return c.Conn.Close() }

func start(t *testing.T, timeout time.Duration) *endpoint {
	e := &endpoint{t: t, mcpd: mcpdtest.New(t, "flash")}
	e.mcpd.Put(mcpdtest.Row{Name: "vllm-current", Tier: "fast", Model: "flash", URL: backend})
	e.toMcpd = &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		e.open.Add(1)
		return countedConn{conn, sync.OnceFunc(func() { e.open.Add(-1) })}, nil
	}}
	client, err := mcpd.New(mcpd.Config{URL: e.mcpd.URL, Token: e.mcpd.Token, Timeout: timeout, Transport: e.toMcpd})
	require.NoError(t, err)
	r, err := resolver.New(client, resolver.WithTimeout(timeout))
	require.NoError(t, err)
	e.Server = httptest.NewUnstartedServer(serve.Handler(r, key, slog.New(slog.NewJSONHandler(&e.log, nil))))
	e.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		e.open.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	e.Start()
	t.Cleanup(e.Close)
	return e
}

func (e *endpoint) send(method, path, authorization, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(e.t.Context(), method, e.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", authorization)
	return e.Client().Do(req)
}

func (e *endpoint) ask(method, path, authorization, body string) (status int, reply string) {
	resp, err := e.send(method, path, authorization, body)
	require.NoError(e.t, err)
	defer func() { _ = resp.Body.Close() }()
	text, err := io.ReadAll(resp.Body)
	require.NoError(e.t, err)
	return resp.StatusCode, string(text)
}

// logged stops the server, so that the log is whole.
func (e *endpoint) logged() string { e.Close(); return e.log.String() }

func TestPathsAndKeysAsPeopleTypeThem(t *testing.T) {
	e := start(t, time.Minute)
	for path, authorization := range map[string]string{
		chatPath: "Bearer " + key, "/chat/completions": "bearer  " + key, "/v1//chat/completions/": key, chatPath + "?key=" + key: "Bearer " + key + " ",
	} {
		_, reply := e.ask("POST", path, authorization, aChat)
		assert.Contains(t, reply, "An answer from flash.", path)
	}
	_, reply := e.ask("GET", "/v1/models", key, "")
	assert.Regexp(t, `"id":"fast".*"id":"heavy"`, reply)
	assert.True(t, json.Valid([]byte(reply)))
	status, _ := e.ask("GET", "/healthz", "", "")
	assert.Equal(t, http.StatusOK, status)

	assert.Equal(t, 5, strings.Count(e.logged(), "\n"))
	assert.Contains(t, e.logged(), `"route":"POST /chat/completions","tier":"fast","row":"vllm-current","status":200`)
	assert.NotRegexp(t, "private|"+key, e.logged())
}

func TestOurOwnErrors(t *testing.T) {
	for want, c := range map[string]struct {
		before          func(*endpoint)
		path, key, body string
	}{
		"401 invalid_api_key wrong or missing": {key: "Bearer " + key + "x"},
		"401 invalid_api_key wrong":            {key: " "},
		"404 unknown_url expected POST":        {path: "/v1/responses/" + key},
		`404 model_not_found .*"gpt-4o"`:       {body: `{"model":"gpt-4o"}`},
		"400 invalid_request .*cannot be read": {body: `{"model":"fast","messages":private}`},
		"413 request_too_large .*64 MiB":       {body: strings.Repeat(" ", 64<<20+1)},
		"503 empty_tier the heavy tier":        {body: `{"model":"heavy"}`},
		"503 mcpd_unreachable .*unreachable":   {before: func(e *endpoint) { e.mcpd.Stop() }},
		"502 mcpd_login_refused .*HTTP 401":    {before: func(e *endpoint) { e.mcpd.Grant(e.mcpd.Token) }},
		"502 bad_reply .*redirect":             {before: func(e *endpoint) { e.mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Status: 307}) }},
	} {
		e := start(t, 2*time.Second)
		if c.before != nil {
			c.before(e)
		}
		status, reply := e.ask("POST", cmp.Or(c.path, chatPath), cmp.Or(c.key, key), cmp.Or(c.body, aChat))
		var shape struct {
			Error struct{ Message, Type, Code string }
		}
		require.NoError(t, json.Unmarshal([]byte(reply), &shape))
		assert.Regexp(t, want, fmt.Sprint(status, " ", shape.Error.Code, " ", shape.Error.Message))
		assert.NotEmpty(t, shape.Error.Type)
		assert.Contains(t, e.logged(), `"code":"`+shape.Error.Code)
		assert.NotRegexp(t, "private|"+key, e.logged())
		assert.NotContains(t, reply, e.mcpd.Token)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestTheCallersKeyNeverReachesMcpd(t *testing.T) {
	rows := mcpdtest.Unstarted()
	rows.Gateway.Serve("flash")
	rows.Put(mcpdtest.Row{Name: "vllm-current", Tier: "fast", Model: "flash"})
	var sent []byte
	client, err := mcpd.New(mcpd.Config{URL: "http://mcpd.example", Token: rows.Token, Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		sent, _ = httputil.DumpRequest(r, true)
		return rows.RoundTrip(r)
	})})
	require.NoError(t, err)
	r, err := resolver.New(client)
	require.NoError(t, err)
	req, reply := httptest.NewRequest(http.MethodPost, chatPath+"?k="+key, strings.NewReader(aChat)), httptest.NewRecorder()
	req.Header = http.Header{"Authorization": {"Bearer " + key}, "X-Odd": {"a " + key}, "Traceparent": {"trace-1"}}
	serve.Handler(r, key, slog.New(slog.DiscardHandler)).ServeHTTP(reply, req)
	assert.Equal(t, http.StatusOK, reply.Code)
	assert.Contains(t, string(sent), "trace-1")
	assert.NotContains(t, string(sent), key)
}

// holdStreams has the model send one event and then work until its caller leaves. It returns how many calls it is working on.
func (e *endpoint) holdStreams() *atomic.Int64 {
	var working atomic.Int64
	e.mcpd.Route(backend, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		working.Add(1)
		defer working.Add(-1)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, anEvent)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	return &working
}

// eventually has a limit only so that a failure ends.
func eventually(t *testing.T, condition func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, condition, time.Minute, 10*time.Millisecond)
}

func TestAStreamIsUnbufferedAndHangingUpFreesTheModel(t *testing.T) {
	e := start(t, time.Minute)
	working := e.holdStreams()
	resp, err := e.send("POST", chatPath, key, aStream)
	require.NoError(t, err)
	line, err := bufio.NewReader(resp.Body).ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, anEvent, line+"\n")
	assert.EqualValues(t, 1, working.Load())
	require.NoError(t, resp.Body.Close())
	eventually(t, func(t *assert.CollectT) { assert.Zero(t, working.Load()) })
	assert.Contains(t, e.logged(), `"code":"caller_left"`)
}

func TestAThousandStreamsThroughAnOutageLeaveNothingBehind(t *testing.T) {
	const streams = 1000
	e := start(t, 2*time.Minute)
	goroutines := pprof.Lookup("goroutine")
	before := goroutines.Count()
	run := func(began *sync.WaitGroup, check func(body string, err error)) *sync.WaitGroup {
		var calls sync.WaitGroup
		began.Add(streams)
		for range streams {
			calls.Go(func() {
				resp, err := e.send("POST", chatPath, key, aStream)
				if began.Done(); assert.NoError(t, err) {
					defer func() { _ = resp.Body.Close() }()
					body, err := io.ReadAll(resp.Body)
					check(string(body), err)
				}
			})
		}
		return &calls
	}

	working := e.holdStreams()
	var began sync.WaitGroup
	underWay := run(&began, func(body string, err error) {
		assert.Error(t, err)
		assert.Contains(t, body, anEvent+`data: {"error":{`)
	})
	began.Wait()
	require.EqualValues(t, streams, working.Load())
	e.mcpd.Stop()
	underWay.Wait()

	e.mcpd.Route(backend, e.mcpd.Gateway)
	e.Client().CloseIdleConnections()
	e.toMcpd.CloseIdleConnections()
	eventually(t, func(t *assert.CollectT) { assert.Zero(t, e.open.Load()) })
	duringOutage := run(&began, func(body string, err error) {
		assert.NoError(t, err)
		assert.Contains(t, body, "data: [DONE]")
	})
	eventually(t, func(t *assert.CollectT) { assert.GreaterOrEqual(t, e.open.Load(), int64(streams)) })
	require.NoError(t, e.mcpd.Restart())
	duringOutage.Wait()

	eventually(t, func(t *assert.CollectT) {
		e.Client().CloseIdleConnections()
		e.toMcpd.CloseIdleConnections()
		assert.Zero(t, e.open.Load())
		assert.LessOrEqual(t, goroutines.Count(), before+2, "EventuallyWithT has goroutines of its own")
	})
	assert.Equal(t, 2*streams, strings.Count(e.logged(), `"msg":"call"`))
	assert.Equal(t, streams, strings.Count(e.logged(), `"code":"broke_off"`))
}
