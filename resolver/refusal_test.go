package resolver_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

const (
	aStream      = `{"model":"fast","stream":true,"messages":[{"role":"user","content":"hi"}]}`
	roleEvent    = `data: {"choices":[{"delta":{"role":"assistant","content":"","tool_calls":[]}}]}` + "\n\n"
	contentEvent = `data: {"choices":[{"delta":{"content":"an \"error\": here"}}],"error":null}` + "\n\n"
	doneEvent    = "data: [DONE]\n\n"
)

var token = mcpdtest.Unstarted().Token

// errorEvents are the ways in which servers put an error, with the text %s, into a stream.
var errorEvents = []string{
	`data: {"error":{"message":"%s"}}` + "\n\n",
	`data:{"error":"%s"}` + "\r\n\r\n",
	`data: {"object":"error","message":"%s"}` + "\n\n",
	`data: {"detail":"%s"}` + "\n\n",
	`data: {"id":"1","choices":[{"delta":{},"finish_reason":"error","error":{"message":"%s"}}]}` + "\n\n",
	`data: {"id":"1","choices":[{"delta":{},"finish_reason":"error"}],"error":{"message":"%s"}}` + "\n\n",
	"event: error\n" + `data: {"type":"error","error":{"type":"api_error","message":"%s"}}` + "\n\n",
	"event: error\n" + `data: {"message":"%s"}` + "\n\n",
	"event: error\ndata: %s\n\n",
	`error: {"message":"%s"}` + "\n\n",
	"data: {\ndata: \"error\": \"%s\"\ndata: }\n\n",
	`{"error":"%s"}` + "\n",
}

func replying(t *testing.T, status int, body string) *resolver.Resolver {
	return behind(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Echo", "Bearer "+token)
		w.Header().Set("Set-Cookie", "session=1")
		w.Header().Set("X-Request-Id", "r1")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// messageIn requires OpenAI's shape.
func messageIn(t *testing.T, body string) string {
	t.Helper()
	var shape struct {
		Error struct {
			Message, Type string
			Param         *string
		}
	}
	require.NoError(t, json.Unmarshal([]byte(body), &shape), "%.200s", body)
	require.NotEmpty(t, shape.Error.Type)
	return shape.Error.Message
}

func TestEveryRefusalHasOpenAIsShape(t *testing.T) {
	for body, want := range map[string]string{
		`{"error":"too long"}`: "too long", `{"object":"error","message":"too long","code":400}`: "too long", `{"detail":"too long"}`: "too long",
		`{"error":{"message":{"error":"too long"},"type":7,"param":["a"]}}`: "too long", `{"error":{"message":"too\nlong"}}`: "too\nlong",
		"too long\n": "too long", "": "Bad Request", `["too long"]`: `["too long"]`,
	} {
		got, err := send(t, replying(t, 400, body), "POST", chatURL, aChat, nil)
		require.NoError(t, err)
		assert.Equal(t, []any{400, "application/json", want}, []any{got.status, got.header.Get("Content-Type"), messageIn(t, got.body)}, body)
	}
	const fine = `{"error":{"message":"no","type":"invalid_request_error","param":"messages","code":"context_length_exceeded","n_ctx":4096},"id":"a"}`
	got, err := send(t, replying(t, 400, fine), "POST", chatURL, aChat, nil)
	require.NoError(t, err)
	assert.JSONEq(t, fine, got.body)
}

func TestAnErrorInPlaceOfAWholeAnswerIsARefusal(t *testing.T) {
	for body, status := range map[string]int{
		`{"error":{"message":"too long","code":400}}`:                                             400,
		`{"choices":[{"message":{"content":"half"},"finish_reason":"error","error":"too long"}]}`: 502,
	} {
		got, err := send(t, replying(t, 200, body), "POST", chatURL, aChat, nil)
		require.NoError(t, err)
		assert.Equal(t, []any{status, "too long"}, []any{got.status, messageIn(t, got.body)})
	}
}

func TestNoFieldOrHeaderOfARefusalHoldsASecret(t *testing.T) {
	for _, body := range []string{
		`{"error":{"message":"no","param":"TOKEN","code":"TOKEN","type":"TOKEN"}}`,
		`{"error":{"message":"no"},"request":{"headers":[{"x":"Bearer TOKEN"}],"TOKEN":1}}`,
		`{"error":{"message":"no","debug":{"api_key":"hunter","url":"http://gw/?key=hunter"}}}`,
		`{"error":"no","code":"sk-hunter"}`,
		`{"error":{"message":"no","echo":"\u0073` + token[1:] + `"}}`,
	} {
		body = strings.ReplaceAll(body, "TOKEN", token)
		for _, c := range []struct {
			status     int
			chat, body string
		}{{400, aChat, body}, {200, aChat, body}, {200, aStream, "data: " + body + "\n\n"}, {200, aStream, contentEvent + "data: " + body + "\n\n"}} {
			got, err := send(t, replying(t, c.status, c.body), "POST", chatURL, c.chat, nil)
			assert.Contains(t, got.body, `"message":"no"`)
			assert.NotRegexp(t, token[1:]+"|hunter|session=", fmt.Sprint(got, err))
		}
	}
	got, err := send(t, replying(t, 400, "no"), "POST", chatURL, aChat, nil)
	require.NoError(t, err)
	assert.Equal(t, "r1", got.header.Get("X-Request-Id"))
}

func TestALargeRefusalIsCutAndStaysValidJSON(t *testing.T) {
	for _, size := range []int{70 << 10, 5 << 20} {
		body := `{"error":{"message":"too long: ` + token + strings.Repeat(" ü", size/3) + `","code":"too_long"}}`
		got, err := send(t, replying(t, 400, body), "POST", chatURL, aChat, nil)
		require.NoError(t, err)
		assert.Contains(t, messageIn(t, got.body), "too long: [secret] ü")
		assert.Less(t, len(got.body), 8<<10)
	}
}

func TestAnErrorInAStream(t *testing.T) {
	for _, form := range errorEvents {
		event := fmt.Sprintf(form, "out of memory")
		got, err := send(t, replying(t, 200, event+doneEvent), "POST", chatURL, aStream, nil)
		require.NoError(t, err)
		assert.Equal(t, []any{502, "out of memory"}, []any{got.status, messageIn(t, got.body)}, "as the first event, it is a refusal: %s", form)

		got, err = send(t, replying(t, 200, contentEvent+event+doneEvent), "POST", chatURL, aStream, nil)
		assert.ErrorContains(t, err, "out of memory", form)
		assert.True(t, mcpd.Details(err).MayHaveApplied)
		last, ok := strings.CutPrefix(got.body, contentEvent+"data: ")
		require.True(t, ok, got.body)
		assert.Equal(t, "out of memory", messageIn(t, last), "and no [DONE] follows")
	}
}

func TestFailoverTreatsAnErrorBeforeAnyContentAsARefusal(t *testing.T) {
	for _, form := range errorEvents {
		for _, c := range []struct {
			before, message string
			failsOver       bool
		}{
			{"", "Loading model", true}, {": ping\n\n" + roleEvent, "Invalid model name", true},
			{roleEvent, "litellm.Timeout", false}, {roleEvent + contentEvent, "Loading model", false},
		} {
			onFakeClock(t, func(t *testing.T, server *mcpdtest.Server, r *resolver.Resolver) {
				withSpares(server)
				server.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Row: "vllm-current", Status: 200, Body: c.before + fmt.Sprintf(form, c.message) + doneEvent})
				got, err := send(t, r, "POST", chatURL, aStream, nil)
				assert.Equal(t, c.failsOver, err == nil && got.status == 200, "%s %v", form, c)
				assert.Equal(t, c.failsOver, len(server.Requests(mcpdtest.Infer)) == 2)
				assert.Equal(t, c.failsOver, !strings.Contains(got.body, c.message))
			}, resolver.WithFailover())
		}
	}
}

func TestAGoodStreamPassesUnchangedHoweverItIsSplit(t *testing.T) {
	events := []string{roleEvent, contentEvent, ": ping\n\n", "id: 1\nevent: message\n" + contentEvent, "data: not JSON\n\n", "\n" + contentEvent,
		`data: {"choices":[{"delta":{"content":"[DONE]` + strings.Repeat("x", 70<<10) + `"}}]}` + "\n\n"}
	pieces := make(chan []string, 1)
	r := behind(t, func(w http.ResponseWriter, _ *http.Request) {
		for _, piece := range <-pieces {
			_, _ = io.WriteString(w, piece)
			_ = http.NewResponseController(w).Flush()
		}
	})
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		for range random.IntN(8) {
			text.WriteString(events[random.IntN(len(events))])
		}
		text.WriteString([]string{doneEvent, "data:[DONE]", doneEvent + ": bye\n\n"}[random.IntN(3)])
		want := strings.ReplaceAll(text.String(), "\n", []string{"\n", "\r\n"}[random.IntN(2)])
		var split []string
		for rest := want; rest != ""; {
			n := 1 + random.IntN(len(rest))
			split, rest = append(split, rest[:n]), rest[n:]
		}
		pieces <- split
		got, err := send(t, r, "POST", chatURL, aStream, nil)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, want, got.body, "seed %d", seed)
	}
}

func TestAnEndlessEventIsRefused(t *testing.T) {
	got, err := send(t, replying(t, 200, "data: "+strings.Repeat("x", 33<<20)), "POST", chatURL, aStream, nil)
	require.NoError(t, err)
	assert.Contains(t, messageIn(t, got.body), "larger than the limit of 32 MiB")
}
