package resolver_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

const (
	chatURL = "https://api.example/v1/chat/completions"
	aChat   = `{"model":"fast","messages":[{"role":"user","content":"hi"}]}`
)

type reply struct {
	status int
	header http.Header
	body   string
}

func send(t *testing.T, r *resolver.Resolver, method, url, body string, header http.Header) (reply, error) {
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	for name, values := range header {
		req.Header[name] = values
	}
	resp, err := r.HTTPClient().Do(req)
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	text, err := io.ReadAll(resp.Body)
	return reply{resp.StatusCode, resp.Header, string(text)}, err
}

// behind returns a resolver over real HTTP, whose mcpd has handler answer each inference.
func behind(t *testing.T, handler http.HandlerFunc) *resolver.Resolver {
	rows := mcpdtest.Unstarted()
	rows.Put(mcpdtest.Row{Name: "vllm-current", Tier: "fast", Model: "flash"})
	mux := http.NewServeMux()
	mux.Handle("/", rows)
	mux.Handle("POST /api/v1/llms/vllm-current/infer", handler)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	client, err := mcpd.New(mcpd.Config{URL: server.URL, Token: rows.Token})
	require.NoError(t, err)
	r, err := resolver.New(client)
	require.NoError(t, err)
	return r
}

func TestOnlyTheModelLeavesTheBody(t *testing.T) {
	echo := behind(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	others := []string{
		`"seed":9007199254740993`, `"n" : 1.50`, `"messages":[{"model":"inner","content":"a \"model\": \\\\\" },{ <ü>\u00e9\\"}]`,
		`"tools":{"model":{"a":[[],{}]}}`, `"Model":"kept"`, `"stop":null`, `"":""`, `"stream":false`,
	}
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		oneOf := func(values ...string) string { return values[r.IntN(len(values))] }
		var kept []string
		for _, i := range r.Perm(len(others))[:r.IntN(len(others)+1)] {
			kept = append(kept, others[i])
		}
		model := oneOf(`"model":"fast"`, `"model" :  " Fast"`, `"mod\u0065l":"f\u0061st"`)
		body := oneOf("{", " {\n") + strings.Join(slices.Insert(slices.Clone(kept), r.IntN(len(kept)+1), model), oneOf(",", " ,\r\n\t")) + oneOf("}", " }")
		got, err := send(t, echo, "POST", chatURL+oneOf("", "/", "?api-version=1"), body, nil)
		require.NoError(t, err, body)
		require.Equal(t, "{"+strings.Join(kept, ",")+"}", got.body, "seed %d", seed)
	}
}

func TestTheClientsKeyIsReplacedAndItsOtherHeadersPass(t *testing.T) {
	r := behind(t, func(w http.ResponseWriter, r *http.Request) {
		_ = json.NewEncoder(w).Encode([]any{r.Header, r.URL.RawQuery})
	})
	got, err := send(t, r, "POST", chatURL+"?key=own-key", aChat, http.Header{
		"Authorization": {"Bearer own-key"}, "Api-Key": {"own-key"}, "x-api-key": {"own-key"}, "Cookie": {"own-key"}, "Traceparent": {"trace-1"},
	})
	require.NoError(t, err)
	assert.NotContains(t, got.body, "own-key")
	assert.Contains(t, got.body, "trace-1")
	assert.Contains(t, got.body, "Bearer "+mcpdtest.Unstarted().Token)
}

func TestAnyOtherRequestIsAnErrorThatSaysWhatIsAccepted(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		for _, c := range [][4]string{
			{"GET", "https://api.example/v1/models", "", "GET /v1/models"}, {"POST", "https://api.example/v1/responses", aChat, "POST /v1/responses"},
			{"POST", chatURL, `{"model":"gpt-4o"}`, `the model "gpt-4o"`}, {"POST", chatURL, `{"messages":[]}`, `the model ""`},
			{"POST", chatURL, `{"model":1}`, "cannot be read"}, {"POST", chatURL, `[]`, "not a JSON object"}, {"POST", chatURL, "", "expected"},
			{"POST", chatURL, `{"model":"fast","a":"b`, "cannot be read"}, {"POST", chatURL, `{"model":"fast"`, "cannot be read"},
			{"POST", chatURL, `{"model":"fast","n":tru}`, "invalid character"}, {"POST", chatURL, aChat + aChat, "not one whole JSON object"},
		} {
			_, err := send(t, r, c[0], c[1], c[2], nil)
			assert.ErrorContains(t, err, `"fast" or "heavy", got`, c)
			assert.ErrorContains(t, err, c[3])
		}
		_, err := send(t, r, "POST", chatURL, strings.Repeat(" ", 64<<20)+aChat, nil)
		assert.ErrorContains(t, err, "limit of 64 MiB")
		assert.Empty(t, server.Requests())

		_, err = send(t, r, "POST", chatURL, `{"model":"heavy"}`, nil)
		var miss *resolver.MissError
		require.ErrorAs(t, err, &miss)
		assert.Equal(t, resolver.EmptyTier, miss.Cause)
	})
}

func TestAFailureComesAsAReplyThatSaysWhetherToRetry(t *testing.T) {
	for _, c := range []struct {
		fault       mcpdtest.Fault
		status      int
		body, retry string
	}{
		{mcpdtest.Fault{Status: 400, Body: `{"error":{"code":"too_long"}}`}, 400, `"code":"too_long"`, ""},
		{mcpdtest.Fault{Status: 504, Body: "upstream timed out"}, 504, `"message":"upstream timed out"`, "false"},
		{mcpdtest.Fault{Drop: true}, 502, "is unreachable", "false"},
	} {
		onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
			c.fault.Op = mcpdtest.Infer
			server.Inject(c.fault)
			got, err := send(t, r, "POST", chatURL, aChat, nil)
			require.NoError(t, err)
			assert.Equal(t, []any{c.status, c.retry, 1}, []any{got.status, got.header.Get("X-Should-Retry"), len(server.Requests(mcpdtest.Infer))})
			assert.Contains(t, got.body, c.body)
		})
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	r := behind(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	_, err := send(t, r, "POST", chatURL, aChat, nil)
	assert.ErrorContains(t, err, "a redirect to /elsewhere, which is not followed")
}

func TestAStreamThatBreaksOffIsAnError(t *testing.T) {
	for end, whole := range map[string]bool{"data: [DONE]\n\n": true, `{"error":"late"}`: false, "data:[DONE]\r\n\r\n": true, "": false} {
		r := behind(t, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprint(w, strings.Repeat("data: {}\n\n", 1000), end)
		})
		_, err := send(t, r, "POST", chatURL, `{"stream": true, "model": "fast"}`, nil)
		assert.Equal(t, whole, err == nil, err)
	}
}

func TestWithNoKnownRowARefusedListIsAMissWithItsKind(t *testing.T) {
	onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
		server.Grant(server.Token)
		_, err := send(t, r, "POST", chatURL, aChat, nil)
		var miss *resolver.MissError
		require.ErrorAs(t, err, &miss)
		assert.Equal(t, []any{resolver.Refused, mcpd.TokenRefused}, []any{miss.Cause, mcpd.KindOf(err)})
	})
}
