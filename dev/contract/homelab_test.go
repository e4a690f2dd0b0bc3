package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

const (
	fast, heavy = "vllm-current", "vllm-think"
	backendKey  = "sk-the-backend-key"
	configValue = "a value in extraConfig"
	backendURL  = "http://gateway.example:4000"
)

// homelab is a stand-in with a row in each tier, and the result of one run against it.
type homelab struct {
	*mcpdtest.Server
	t *testing.T
	// wrap, if set, stands between the program and the stand-in.
	wrap func(*call)

	sentAt []time.Time
	output string
	status int
}

func furnish(t *testing.T, s *mcpdtest.Server) *homelab {
	s.SetReading(mcpdtest.Likely())
	s.Gateway.Serve("flash", "think")
	s.Gateway.RequireKey(backendKey)
	s.SetSecret("litellm-key", "API_KEY", backendKey)
	key := &mcpdtest.KeyRef{Name: "litellm-key", Key: "API_KEY"}
	s.Put(mcpdtest.Row{Name: fast, Tier: "fast", Model: "flash", URL: backendURL, APIKeyRef: key, PoolName: new("pool"), ExtraConfig: object{"header": configValue}})
	s.Put(mcpdtest.Row{Name: heavy, Tier: "heavy", Model: "think", URL: backendURL, APIKeyRef: key})
	s.PutProject(mcpdtest.Project{Name: "notes", LlmProvider: fast})
	s.PutProject(mcpdtest.Project{Name: "bare"})
	return &homelab{Server: s, t: t}
}

// onFakeClock runs a subtest in which the pauses between requests pass at once.
func onFakeClock(t *testing.T, name string, test func(*testing.T, *homelab)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, furnish(t, mcpdtest.Unstarted())) })
	})
}

// run runs the program, and checks what must hold of every run.
func (h *homelab) run(ctx context.Context) {
	before := h.Rows()
	var out bytes.Buffer
	h.status = run(ctx, mcpd.Config{URL: "http://mcpd.example", Token: h.Token, Transport: h}, &out, &out)
	h.output = out.String()
	h.t.Log(h.output)

	for _, secret := range []string{h.Token, backendKey, configValue, backendURL} {
		assert.NotContains(h.t, h.output, secret)
	}
	for _, write := range h.Writes() {
		assert.Contains(h.t, write, " "+mcpd.TrialPrefix, "only trial rows are written")
	}
	after := h.Rows()
	require.GreaterOrEqual(h.t, len(after), len(before))
	assert.Equal(h.t, before, after[:len(before)])
	for _, row := range after[len(before):] {
		assert.Contains(h.t, h.output, "\n  "+row.Name+": ", "a row that is left behind is named")
		assert.NotEqual(h.t, passed, h.status)
	}
	for i := 30; i < len(h.sentAt); i++ {
		assert.GreaterOrEqual(h.t, h.sentAt[i].Sub(h.sentAt[i-30]), time.Minute, "at most 30 requests a minute")
	}
}

// finding reads one line of the printed table.
func (h *homelab) finding(id string) finding {
	cells := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(pointByID(id).claim) + `  +\S.*?  +(\S.*?)  +(\S.*)$`).FindStringSubmatch(h.output)
	require.NotNil(h.t, cells, id)
	return finding{result(cells[1]), cells[2]}
}

// with returns the ids of the points that have this result.
func (h *homelab) with(r result) (ids []string) {
	for _, p := range points {
		if h.finding(p.id).result == r {
			ids = append(ids, p.id)
		}
	}
	return ids
}

func (h *homelab) assertClean() {
	for _, row := range h.Rows() {
		assert.NotContains(h.t, row.Name, "contra")
	}
	assert.Contains(h.t, h.output, "This run left no trial row behind.")
}

// call is one request on its way to the stand-in. A wrapper may change the request, call pass, and then change the reply.
type call struct {
	*homelab
	request *http.Request
	body    object
	status  int
	reply   string
	header  http.Header
	err     error
}

func (h *homelab) RoundTrip(r *http.Request) (*http.Response, error) {
	h.sentAt = append(h.sentAt, time.Now())
	c := &call{homelab: h, request: r.Clone(r.Context())}
	_ = json.NewDecoder(r.Body).Decode(&c.body) // a GET has none
	if h.wrap != nil {
		h.wrap(c)
	}
	if c.pass(); c.err != nil {
		return nil, c.err
	}
	return &http.Response{StatusCode: c.status, Header: c.header, Body: io.NopCloser(strings.NewReader(c.reply))}, nil
}

// pass has the stand-in answer, unless the call has an answer already.
func (c *call) pass() {
	if c.status != 0 || c.err != nil {
		return
	}
	text, _ := json.Marshal(c.body)
	r := httptest.NewRequestWithContext(c.request.Context(), c.request.Method, c.request.URL.String(), bytes.NewReader(text))
	r.Header = c.request.Header
	var resp *http.Response
	if resp, c.err = c.Server.RoundTrip(r); c.err == nil {
		reply, _ := io.ReadAll(resp.Body)
		c.status, c.header, c.reply, c.err = resp.StatusCode, resp.Header, string(reply), resp.Body.Close()
	}
}

func (c *call) answer(status int, reply string) { c.status, c.reply = status, reply }

// is reports whether the method and the path after /api/v1 match a pattern.
func (c *call) is(pattern string) bool {
	return regexp.MustCompile("^" + pattern + "$").MatchString(c.request.Method + " " + strings.TrimPrefix(c.request.URL.Path, "/api/v1"))
}

// on returns a wrapper for the requests that match a pattern.
func on(pattern string, wrap func(*call)) func(*call) {
	return func(c *call) {
		if c.is(pattern) {
			wrap(c)
		}
	}
}

func answering(status int, reply string) func(*call) {
	return func(c *call) { c.answer(status, reply) }
}

// replacing returns a wrapper that edits the stand-in's reply.
func replacing(pattern, replacement string) func(*call) {
	return func(c *call) {
		c.pass()
		c.reply = regexp.MustCompile(pattern).ReplaceAllString(c.reply, replacement)
	}
}

func dropping(key string) func(*call) { return func(c *call) { delete(c.body, key) } }

// The patterns of the requests.
const (
	lists   = "GET /llms"
	creates = "POST /llms"
	updates = "PUT .*"
	deletes = "DELETE .*"
	infers  = "POST .*/infer"
)
