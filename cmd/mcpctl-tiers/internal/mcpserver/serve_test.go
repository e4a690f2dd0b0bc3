package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/tiers/tierstest"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// wire is a session seen line by line, on a fake clock.
type wire struct {
	t      *testing.T
	server *server
	mcpd   *mcpdtest.Server
	log    bytes.Buffer
	in     *io.PipeWriter
	out    *bufio.Scanner
	signal func()
	ended  chan error
}

func onWire(t *testing.T, test func(*testing.T, *wire)) {
	synctest.Test(t, func(t *testing.T) {
		connected, server := tierstest.New(t)
		w := &wire{t: t, mcpd: server, ended: make(chan error, 1)}
		w.server = newServer(connected, slog.New(slog.NewJSONHandler(&w.log, nil)))
		stdin, in := io.Pipe()
		out, stdout := io.Pipe()
		ctx, signal := context.WithCancel(t.Context())
		w.in, w.out, w.signal = in, bufio.NewScanner(out), signal
		go func() { w.ended <- w.server.serve(ctx, stdin, stdout) }()
		defer func() { signal(); _, _ = in.Close(), out.Close(); time.Sleep(time.Hour) }()
		test(t, w)
	})
}

func (w *wire) send(line string) {
	go func() { _, _ = io.WriteString(w.in, line+"\n") }()
	synctest.Wait()
}

func (w *wire) next() string {
	require.True(w.t, w.out.Scan())
	return w.out.Text()
}

// call is a tool call under protocol 2026-07-28, which needs no handshake.
func call(id int, tool, arguments string) string {
	return fmt.Sprintf(`{"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":{"progressToken":"p",`+
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},`+
		`"io.modelcontextprotocol/clientInfo":{"name":"test","version":"1"}}},"jsonrpc":"2.0","id":%d}`, tool, arguments, id)
}

const (
	ask  = `{"tier":"heavy","prompt":"hi"}`
	ping = `{"jsonrpc":"2.0","id":7,"method":"ping"}`
	pong = `{"jsonrpc":"2.0","id":7,"result":{}}`
)

func TestABadLineGetsAnErrorAndTheSessionGoesOn(t *testing.T) {
	onWire(t, func(t *testing.T, w *wire) {
		for line, want := range map[string]string{
			"hello": "-32700", ping + ping: "-32700", "\xff": "-32700", "[" + ping + "]": "no longer has batches", "null": "-32600", `{"id":4,"method":"ping"}`: `"id":4`,
			`{"jsonrpc":"2.0","id":5,"metod":"ping"}`: `"id":5`, `{"jsonrpc":"2.0","id":null,"method":"ping"}`: "expected an id",
			`{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}`:                     `"id":9007199254740993`,
			`{"jsonrpc":"2.0","id":"a-1","method":`:                                       `"id":"a-1"`,
			call(9, "ask_tier", `{"id":1,"prompt":"`+strings.Repeat("x", 2*maxLine)+`"}`): `limit of 7 MiB"},"id":9`,
		} {
			w.send(line)
			assert.Contains(t, w.next(), want, "%.40s", line)
			w.send("\n \t" + ping + " \r")
			assert.JSONEq(t, pong, w.next())
		}
	})
}

func TestAnUnknownToolIsAProtocolError(t *testing.T) {
	onWire(t, func(t *testing.T, w *wire) {
		w.send(call(1, "ask", "{}"))
		assert.JSONEq(t, `{"jsonrpc":"2.0","id":1,"error":{"code":-32602,`+
			`"message":"unknown tool \"ask\"; expected one of ask_tier, check_tiers, resolve_tier"}}`, w.next())
	})
}

func TestASlowCallSendsProgressUntilItsReply(t *testing.T) {
	onWire(t, func(t *testing.T, w *wire) {
		w.mcpd.Gateway.Set("think", mcpdtest.Model{Delay: 91 * time.Second})
		w.send(call(1, "ask_tier", ask))
		for i := range 45 {
			assert.Contains(t, w.next(), fmt.Sprintf(`"progress":%d`, 2*(i+1)))
		}
		assert.Contains(t, w.next(), "An answer from think.")
		time.Sleep(time.Minute)
		w.send(ping)
		assert.JSONEq(t, pong, w.next())
	})
}

func TestTheEndOfASession(t *testing.T) {
	closeInput := func(w *wire) { _ = w.in.Close() }
	for name, c := range map[string]struct {
		end         func(*wire)
		model, took time.Duration
		want        string
	}{
		"a signal":                   {func(w *wire) { w.signal() }, time.Hour, 0, "the server is shutting down"},
		"stdin closes, a quick call": {closeInput, time.Second, time.Second, "An answer from think."},
		"stdin closes, a slow call":  {closeInput, time.Hour, finishTime, "the server is shutting down"},
	} {
		t.Run(name, func(t *testing.T) {
			onWire(t, func(t *testing.T, w *wire) {
				w.mcpd.Gateway.Set("think", mcpdtest.Model{Delay: c.model})
				w.send(strings.Replace(call(1, "ask_tier", ask), `"progressToken":"p",`, "", 1))
				start := time.Now()
				c.end(w)
				assert.Contains(t, w.next(), c.want)
				require.NoError(t, <-w.ended)
				assert.Equal(t, c.took, time.Since(start))
			})
		})
	}
	t.Run("a signal, while nobody reads stdout", func(t *testing.T) {
		onWire(t, func(t *testing.T, w *wire) {
			w.mcpd.Gateway.Set("think", mcpdtest.Model{Delay: time.Hour})
			w.send(call(1, "ask_tier", ask))
			start := time.Now()
			w.signal()
			require.NoError(t, <-w.ended)
			assert.Equal(t, replyTime, time.Since(start))
		})
	})
}

func TestACancelledCallGetsNoReplyAndIsLogged(t *testing.T) {
	for _, op := range []mcpdtest.Op{mcpdtest.List, mcpdtest.Infer} {
		onWire(t, func(t *testing.T, w *wire) {
			w.mcpd.Inject(mcpdtest.Fault{Op: op, Hang: true})
			w.send(call(1, "check_tiers", "{}"))
			w.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
			assert.Contains(t, w.log.String(), `"outcome":"canceled"`)
			time.Sleep(time.Minute)
			w.send(ping)
			assert.JSONEq(t, pong, w.next())

			w.mcpd.Heal()
			w.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
			w.send(call(1, "check_tiers", "{}"))
			assert.Contains(t, w.next(), `"ok":true`, "a cancellation that came too late does not affect the next call with that id")
		})
	}
}

// No tool of ours panics or returns nothing on demand, so these are added to the same server.
func TestAFaultyToolGetsAValidErrorWithText(t *testing.T) {
	type result = *mcp.CallToolResult
	for want, handler := range map[string]func() (result, error){
		"panic: boom":    func() (result, error) { panic("boom") },
		"internal error": func() (result, error) { return nil, nil },
		"empty result":   func() (result, error) { return &mcp.CallToolResult{}, nil },
		"an empty":       func() (result, error) { return &mcp.CallToolResult{IsError: true}, nil },
		"unexpected EOF": func() (result, error) { return nil, io.ErrUnexpectedEOF },
	} {
		onWire(t, func(t *testing.T, w *wire) {
			w.server.params["faulty"] = nil
			w.server.AddTool(&mcp.Tool{Name: "faulty", InputSchema: map[string]any{"type": "object"}},
				func(context.Context, *mcp.CallToolRequest) (result, error) { return handler() })
			w.send(call(1, "faulty", "{}"))
			reply := w.next()
			for _, part := range []string{want, `"isError":true`, `"resultType":"complete"`} {
				assert.Contains(t, reply, part)
			}
			assert.Equal(t, want == "panic: boom", strings.Contains(w.log.String(), `"outcome":"panic"`))
		})
	}
}
