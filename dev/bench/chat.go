package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

const (
	shortPrompt = "Say hello."
	code        = "func main() {\n\tfmt.Println(\"a line of code, with quotes & <escapes>\")\n}\n"
)

var (
	longPrompt = strings.Repeat(code, 1<<20/len(code))
	// timedPart names what post times, for a whole reply and for a stream.
	timedPart = map[bool]string{false: "whole", true: "first chunk"}
)

// chat times a call by tier against the same call straight to the row. The model answers at once, which is the worst case.
func (b bench) chat() {
	l := b.lab(3)
	l.mcpd.Put(mcpdtest.Row{Name: "vllm-current", Tier: "fast", Model: models[0]})
	client, err := mcpd.New(mcpd.Config{URL: l.mcpd.URL, Token: l.mcpd.Token})
	must(err)
	r, err := resolver.New(client)
	must(err)

	fmt.Printf("\nA chat through HTTPClient against the same call straight to the row\n")
	for _, c := range []struct {
		what, prompt string
		rounds       int
	}{{"short", shortPrompt, 5001}, {"1 MiB", longPrompt, 101}} {
		for _, stream := range []bool{false, true} {
			chat := map[string]any{"messages": mcpd.Prompt(c.prompt).Messages, "stream": stream}
			direct := l.post(http.DefaultClient, l.mcpd.URL+"/api/v1/llms/vllm-current/infer", chat)
			chat["model"] = "fast"
			times := takeTurns(c.rounds, direct, l.post(r.HTTPClient(), "http://openai.example/v1/chat/completions", chat))
			fmt.Printf("  %-6s %-12s direct %s, by tier %s: %.2fx\n", c.what, timedPart[stream],
				median(times[0]).Round(time.Microsecond), median(times[1]).Round(time.Microsecond), ratio(times[1], times[0]))
		}
	}
}

// post times a call up to the end of its reply's first line: all of a whole answer, or a stream's first chunk.
func (l *lab) post(client *http.Client, url string, chat any) side {
	body, err := json.Marshal(chat)
	must(err)
	var rest io.ReadCloser
	return side{
		run: func() {
			req, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
			must(err)
			req.Header = http.Header{"Authorization": {"Bearer " + l.mcpd.Token}, "Content-Type": {"application/json"}}
			resp, err := client.Do(req) //nolint:bodyclose // after closes it
			must(err)
			line, err := bufio.NewReader(resp.Body).ReadString('\n')
			if !errors.Is(err, io.EOF) { // LiteLLM ends a whole reply with no line break
				must(err)
			}
			if resp.StatusCode != http.StatusOK {
				must(fmt.Errorf("%s: %s", resp.Status, line))
			}
			rest = resp.Body
		},
		after: func() {
			_, _ = io.Copy(io.Discard, rest)
			must(rest.Close())
			l.mcpd.ClearLog()
		},
	}
}
