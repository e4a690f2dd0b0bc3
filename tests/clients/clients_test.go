// Package clients tests five real OpenAI libraries against HTTPClient and serve. Run it with make test-clients.
package clients

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/tests/enginetest"
)

func TestEachLibraryShowsWhatWentWrong(t *testing.T) {
	e := enginetest.New(t)
	e.Mcpd.Put(mcpdtest.Row{Name: "vllm-current", Tier: "fast", Model: "glm-4.6-reap"})
	const (
		content = `data: {"choices":[{"index":0,"delta":{"content":"half"}}]}` + "\n\n"
		done    = "data: [DONE]\n\n"
	)
	reply := func(status int, contentType, body string) {
		e.Mcpd.Heal()
		e.Mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Infer, Status: status, Header: http.Header{"Content-Type": {contentType}}, Body: body})
	}
	for name, library := range libraries(t, e) {
		t.Run(name, func(t *testing.T) {
			for _, refusal := range []string{
				`{"error":"too long"}`, `{"object":"error","message":"too long"}`, `{"error":{"message":{"error":"too long"},"type":4,"code":422}}`, "too long",
			} {
				reply(422, "application/json", refusal)
				for _, call := range []func(string) (string, error){library.stream, library.callTool} {
					_, err := call("fast")
					assert.Regexp(t, "422.*too long", err, refusal)
				}
			}
			for _, event := range []string{
				`data: {"error":{"message":"out of memory"}}`, `data: {"error":"out of memory"}`, `data: {"object":"error","message":"out of memory"}`,
				"event: error\ndata: out of memory", `error: {"message":"out of memory"}`,
				`data: {"choices":[{"delta":{},"finish_reason":"error","error":{"message":"out of memory"}}]}`,
			} {
				for _, before := range []string{"", content + content} {
					reply(200, "text/event-stream", before+event+"\n\n"+done)
					_, err := library.stream("fast")
					assert.ErrorContains(t, err, "out of memory", before+event)
				}
			}

			reply(200, "text/event-stream", content)
			_, err := library.stream("fast")
			assert.ErrorContains(t, err, "ended without data: [DONE]")

			reply(200, "text/event-stream", content+": ping\n\n"+`data: {"error":"out of memory"}`+"\n\n"+done)
			_, err = library.stream("fast")
			assert.Error(t, err, "go-openai loses the text after a comment, but still fails")

			reply(200, "text/event-stream", content+done+": bye\n\n")
			text, err := library.stream("fast")
			assert.Equal(t, []any{"half", nil}, []any{text, err})
		})
	}
}

func TestNoCallFailsThroughASwapAndARename(t *testing.T) {
	e := enginetest.New(t)
	up := func(properties string) {
		e.Program("resources:\n  llm: {type: 'mcpctl:index:Llm', properties: {%s}}\n", properties)
		e.Up()
	}
	up("servedModel: glm-4.6-reap")

	var calling sync.WaitGroup
	defer calling.Wait()
	stop := make(chan struct{})
	defer close(stop)
	for name, library := range libraries(t, e) {
		calls := 0
		callBothTiers := func() string {
			calls += 2
			tool, err := library.callTool("fast")
			assert.Equal(t, []any{"weather", nil}, []any{tool, err}, name)
			text, err := library.stream("heavy")
			assert.NoError(t, err, name)
			assert.Regexp(t, `^An answer from [\w.-]+-think\.$`, text, name)
			return text
		}
		assert.Contains(t, callBothTiers(), "glm-4.6-think", name)
		calling.Go(func() {
			for ticks := time.Tick(50 * time.Millisecond); ; callBothTiers() {
				select {
				case <-ticks:
				case <-stop:
					assert.Contains(t, callBothTiers(), "deepseek-v4-think", name)
					t.Logf("%s: %d calls", name, calls)
					return
				}
			}
		})
	}
	up("servedModel: deepseek-v4-flash")
	up("servedModel: deepseek-v4-flash, fast: {name: quick}, heavy: {name: wise}")
	assert.Equal(t, map[string]string{"quick": "deepseek-v4-flash", "wise": "deepseek-v4-think"}, e.Mcpd.Models())
}
