package mcpd_test

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestRetriesEndOnTime(t *testing.T) {
	after := func(value string) http.Header { return http.Header{"Retry-After": {value}} }
	for name, c := range map[string]struct {
		fault mcpdtest.Fault
		took  time.Duration
		err   string
	}{
		"a refusal":            {mcpdtest.Fault{Status: 400}, 0, "HTTP 400"},
		"a lasting outage":     {mcpdtest.Fault{Status: 503}, 30 * time.Second, "HTTP 503"},
		"a hang":               {mcpdtest.Fault{Hang: true}, time.Minute, "timed out after 30s"},
		"a wait in seconds":    {mcpdtest.Fault{Status: 429, Header: after("60"), Times: 1}, time.Minute, ""},
		"a wait until a date":  {mcpdtest.Fault{Status: 429, Header: after("Sat, 01 Jan 2000 00:00:40 GMT"), Times: 1}, 40 * time.Second, ""},
		"a wait again":         {mcpdtest.Fault{Status: 429, Header: after("60")}, 2 * time.Minute, "HTTP 429"},
		"a wait of an hour":    {mcpdtest.Fault{Status: 429, Header: after("3600")}, 0, "asks for a wait of 1h0m0s"},
		"a wait of no meaning": {mcpdtest.Fault{Status: 429, Header: after("-1")}, 30 * time.Second, "HTTP 429"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := mcpdtest.Unstarted()
				server.Inject(c.fault)
				start := time.Now()
				_, err := inProcess(t, server).List(t.Context())
				if c.err == "" {
					assert.NoError(t, err)
				} else {
					assert.ErrorContains(t, err, c.err)
				}
				assert.InDelta(t, c.took.Seconds(), time.Since(start).Seconds(), 0.5)
				assert.LessOrEqual(t, len(server.Requests()), 20)
			})
		})
	}
}

// inProcess is a client for a stand-in that listens nowhere, as a test on a fake clock needs.
func inProcess(t *testing.T, server *mcpdtest.Server) *mcpd.Client {
	return connect(t, mcpd.Config{URL: "http://mcpd.example", Token: server.Token, Transport: server})
}

func TestAPromptThatMayHaveReachedTheModelIsSentOnce(t *testing.T) {
	for name, fault := range map[string]mcpdtest.Fault{
		"504": {Status: 504}, "502": {Status: 502}, "408": {Status: 408}, "500": {Status: 500}, "dropped": {Drop: true}, "garbled": {Status: 200, Body: "<"},
		"a backend that died": {Status: 500, Body: `{"error":{"message":"OpenAIException - Connection error."}}`},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := withRow(mcpdtest.Model{})
				server.Inject(fault)
				_, err := inProcess(t, server).Infer(t.Context(), "a", mcpd.Prompt("hi"))
				require.True(t, mcpd.Details(err).MayHaveApplied, err)
				assert.Len(t, server.Requests(), 1)
			})
		})
	}
}

func TestAPromptThatReachedNoModelIsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := withRow(mcpdtest.Model{Loading: 2})
		server.Inject(mcpdtest.Fault{Status: 429, Times: 1})
		_, err := inProcess(t, server).Infer(t.Context(), "a", mcpd.Prompt("hi"))
		assert.NoError(t, err)
		assert.Len(t, server.Requests(), 4)
	})
}
