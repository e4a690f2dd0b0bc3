package mcpd_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func connect(t *testing.T, config mcpd.Config) *mcpd.Client {
	t.Helper()
	client, err := mcpd.New(config)
	require.NoError(t, err)
	return client
}

func TestRepliesThatAreNotAList(t *testing.T) {
	server := mcpdtest.New(t)
	client := connect(t, mcpd.Config{URL: server.URL, Token: server.Token})
	row := `{"id":"1","name":"a"}`
	for body, want := range map[string]string{
		"": "expected a JSON array", "null": "expected a JSON array", `{"items":[]}`: "expected a JSON array", "[{}]": "no id", "[null]": "no id",
		"[" + row: "not what was asked for", "[" + row + "][]": "more follows",
		"[" + strings.Repeat(row+",", mcpd.MaxRows) + row + "]": "limit of 50000 rows",
	} {
		server.Inject(mcpdtest.Fault{Times: 1, Status: 200, Body: body})
		rows, err := client.List(t.Context())
		assert.ErrorContains(t, err, want, "%.40s", body)
		assert.Nil(t, rows)
	}
}

func TestRepliesThatNeverEnd(t *testing.T) {
	for name, c := range map[string]struct {
		status  int
		chunk   string
		timeout time.Duration
		want    string
	}{
		"a flood":            {200, strings.Repeat("x", 1<<16), time.Minute, "larger than the limit of 32 MiB"},
		"a flood of error":   {400, strings.Repeat("x", 1<<16), time.Minute, "HTTP 400"},
		"a trickle":          {200, "", 100 * time.Millisecond, "timed out after 100ms"},
		"a trickle of error": {400, "", 500 * time.Millisecond, "HTTP 400"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				w.WriteHeader(c.status)
				_, err := io.WriteString(w, `[{"id":"`)
				for err == nil && c.chunk != "" {
					_, err = io.WriteString(w, c.chunk)
				}
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			}))
			defer server.Close()
			client := connect(t, mcpd.Config{URL: server.URL, Timeout: c.timeout})
			_, err := client.List(t.Context())
			require.ErrorContains(t, err, c.want)
			assert.Less(t, len(err.Error()), 1000)
			assert.ErrorContains(t, probe(t, client, "a"), c.want)
		})
	}
}

func TestTheTimeoutDoesNotBoundAModelThatSendsBlankLinesWhileItThinks(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "\n")
		_ = http.NewResponseController(w).Flush()
		time.Sleep(time.Second)
		_, _ = io.WriteString(w, `{"choices":[{}]}`)
	}))
	defer server.Close()
	assert.NoError(t, probe(t, connect(t, mcpd.Config{URL: server.URL, Timeout: 500 * time.Millisecond}), "a"))
}

func TestErrorsKeepStatusAndMessage(t *testing.T) {
	server := mcpdtest.New(t)
	client := connect(t, mcpd.Config{URL: server.URL, Token: server.Token})
	for body, want := range map[string]string{
		`{"error":"plain"}`: "plain", `{"error":"Bad Request","message":"why"}`: "Bad Request: why", `{"error":{"message":"nested"}}`: "nested",
		`{"error":{"message":{"error":"twice"}}}`: "twice", `{"odd":1}`: `{"odd":1}`, "<h1>a\n\x1b[2Jb</h1>": "<h1>a [2Jb</h1>", "": "Bad Request",
		"echo " + server.Token: "echo [secret]",
	} {
		server.Inject(mcpdtest.Fault{Times: 1, Status: 400, Body: body})
		_, err := client.Get(t.Context(), "a")
		var refusal *mcpd.Error
		require.ErrorAs(t, err, &refusal)
		assert.Equal(t, []any{400, want}, []any{refusal.Status, refusal.Message})
	}

	_, err := connect(t, mcpd.Config{URL: server.URL}).List(t.Context())
	assert.ErrorContains(t, err, "no token was sent")
	server.Grant("mcpctl_pat_x", mcpdtest.View)
	_, err = connect(t, mcpd.Config{URL: server.URL, Token: "mcpctl_pat_x"}).List(t.Context())
	assert.ErrorContains(t, err, "use the one from a login")
}

func TestAnUntrustedCertificateIsNotRetried(t *testing.T) {
	server := httptest.NewTLSServer(mcpdtest.Unstarted())
	defer server.Close()
	_, err := connect(t, mcpd.Config{URL: server.URL, Timeout: time.Hour}).List(t.Context())
	assert.ErrorContains(t, err, "certificate")
}

func TestA200IsNotYetAnAnswer(t *testing.T) {
	server := mcpdtest.New(t)
	client := connect(t, mcpd.Config{URL: server.URL, Token: server.Token})
	for _, body := range []string{"", "{}", `{"choices":[]}`, `{"choices":[null]}`, `{"error":{"message":"late"},"choices":[{}]}`} {
		server.Inject(mcpdtest.Fault{Times: 1, Status: 200, Body: body})
		assert.Error(t, probe(t, client, "a"), body)
	}
	server.Inject(mcpdtest.Fault{Status: 200, Body: `{"choices":[{"message":{"content":null},"finish_reason":"length"}]}`})
	assert.NoError(t, probe(t, client, "a"))
	_, err := client.Infer(t.Context(), "a", mcpd.Prompt("hi"))
	assert.ErrorIs(t, err, mcpd.ErrEmptyCompletion)
}

func TestNamesStayText(t *testing.T) {
	server := mcpdtest.New(t, "m")
	client := connect(t, mcpd.Config{URL: server.URL, Token: server.Token})
	for _, name := range []string{"..", ".", "a/b", "../x", "a?b#c", "50%", "a b", "ü"} {
		row, err := client.Create(t.Context(), name, mcpd.Write{Fields: mcpd.Fields{"type": "openai", "model": "m", "tier": "fast"}})
		require.NoError(t, err, name)
		assert.Equal(t, name, row.Name)
		assert.NoError(t, probe(t, client, name), name)
	}
}

func TestARowCanBeWrittenBackWithoutLoss(t *testing.T) {
	row := mcpd.Row{ExtraConfig: json.RawMessage(`{"seed":9007199254740993}`)}
	text, err := json.Marshal(row.Fields())
	require.NoError(t, err)
	assert.Contains(t, string(text), "9007199254740993")
}
