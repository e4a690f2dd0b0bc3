package httpjson_test

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/internal/httpjson"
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
				client := httpjson.Client{Address: "http://mcpd.example", Token: server.Token, Timeout: 30 * time.Second, Transport: server}
				start := time.Now()
				err := client.Do(t.Context(), httpjson.Request{
					Method: http.MethodGet, Path: "/api/v1/llms", Decode: func(d *json.Decoder) error { return d.Decode(new(any)) },
				})
				if c.err == "" {
					assert.NoError(t, err)
				} else {
					assert.ErrorContains(t, err, c.err)
				}
				assert.InDelta(t, c.took.Seconds(), time.Since(start).Seconds(), 0.5)
				assert.LessOrEqual(t, len(server.Requests()), 15)
			})
		})
	}
}

func TestEveryWayToTypeAnAddressGivesOneForm(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		oneOf := func(values ...string) string { return values[r.IntN(len(values))] }
		host, path := oneOf("gw.example", "[::1]:4000", "10.0.0.1:8080", "v1"), oneOf("", "/LLM", "/a%2Fb", "/v10")
		typed := oneOf("", " ") + oneOf("http", "HTTP") + "://" + host + path + oneOf("", "/", "/v1", "/v1/", "//v1//", "/V1") + oneOf("", "\r\n")
		got, err := httpjson.CleanAddress(typed)
		require.NoError(t, err, typed)
		require.Equal(t, "http://"+host+path, got, typed)
	}
	for _, typed := range []string{"", "gw:4000", "ftp://gw", "http://", "http://a b", "http://gw?key=1", "http://gw:port"} {
		_, err := httpjson.CleanAddress(typed)
		assert.ErrorContains(t, err, "expected an address", typed)
	}
}
