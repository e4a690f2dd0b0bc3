package mcpdtest_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// The other tests prove something only while the stand-in refuses what mcpd refuses. This one uses no client of ours.
func TestTheStandInIsStrict(t *testing.T) {
	s := mcpdtest.New(t, "m")
	s.SetReading(mcpdtest.Likely())
	s.Gateway.RequireKey("right")
	s.SetSecret("keys", "wrong", "wrong")
	s.SetSecret("keys", "right", "right")
	s.Grant("editor", mcpdtest.View, mcpdtest.Edit)
	s.Route("http://dead", nil)
	id := s.Put(mcpdtest.Row{Name: "a", Model: "m", Tier: "fast", APIKeyRef: &mcpdtest.KeyRef{Name: "keys", Key: "right"}, InUse: true}).ID
	s.Put(mcpdtest.Row{Name: "hidden", Model: "m", Hidden: true})
	s.Put(mcpdtest.Row{Name: "offline", Model: "m", Kind: "virtual", Status: "inactive"})
	s.Put(mcpdtest.Row{Name: "dead", Model: "m", URL: "http://dead/v1"})
	s.Put(mcpdtest.Row{Name: "keyless", Model: "m", APIKeyRef: &mcpdtest.KeyRef{Name: "none", Key: "x"}})

	send := func(token, method, path, body string) (*http.Response, string) {
		req, err := http.NewRequestWithContext(t.Context(), method, s.URL+"/api/v1/llms"+path, strings.NewReader(strings.TrimSpace(body)))
		require.NoError(t, err)
		req.Header.Set("Authorization", "Bearer "+token)
		if body != "" {
			req.Header.Set("Content-Type", "application/json")
		}
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		text, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		return resp, string(text)
	}
	const chat = `{"messages":[{"role":"user","content":"hi"}]}`
	const wrongKey = `"apiKeyRef":{"name":"keys","key":"wrong"}`
	for _, c := range []struct {
		token, method, path, body string
		status                    int
	}{
		{"stranger", "GET", "", "", 401},
		{"editor", "POST", "/a/infer", chat, 403},
		{s.Token, "POST", "", `{"name":"hidden","type":"openai","model":"m","_skipAuthCheck":true}`, 409},
		{s.Token, "POST", "", `{"name":"b","type":"gpt","model":"m"}`, 400},
		{s.Token, "POST", "", `{"name":"b","type":"openai","model":"m",` + wrongKey + `}`, 422},
		{s.Token, "POST", "", `{"name":"b","type":"openai","model":"unserved","_skipAuthCheck":true,` + wrongKey + `}`, 201},
		{s.Token, "PUT", "/a", `{"model":"n"}`, 404},
		{s.Token, "PUT", "/" + id, `{"name":"renamed"}`, 400},
		{s.Token, "PUT", "/" + id, `{"tier":"medium"}`, 400},
		{s.Token, "PUT", "/" + id, `{"apiKeyRef":{"name":"none","key":"x"}}`, 404},
		{s.Token, "PUT", "/" + id, `{"type":"vllm"}`, 200},
		{s.Token, "DELETE", "/a", "", 404},
		{s.Token, "DELETE", "/" + id, " ", 400},
		{s.Token, "DELETE", "/" + id, "", 409},
		{s.Token, "POST", "/" + id + "/infer", chat, 404},
		{s.Token, "POST", "/a/infer", "{}", 400},
		{s.Token, "POST", "/a/infer", chat, 200},
		{s.Token, "POST", "/keyless/infer", chat, 500},
		{s.Token, "POST", "/dead/infer", chat, 502},
		{s.Token, "POST", "/offline/infer", chat, 503},
	} {
		resp, text := send(c.token, c.method, c.path, c.body) //nolint:bodyclose // send closes it
		assert.Equal(t, c.status, resp.StatusCode, "%v: %s", c, text)
	}
	assert.Equal(t, "openai", s.Row("a").Type, "type is ignored with a 200")
	s.DeleteSecret("keys")
	assert.Nil(t, s.Row("a").APIKeyRef)

	s.LimitRate(1, time.Hour)
	_, list := send(s.Token, "GET", "", "") //nolint:bodyclose // send closes it
	assert.NotContains(t, list, "hidden")
	resp, _ := send(s.Token, "GET", "", "") //nolint:bodyclose // send closes it
	assert.Equal(t, http.StatusTooManyRequests, resp.StatusCode)
	assert.NotEmpty(t, resp.Header.Get("Retry-After"))
}
