package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
)

const progressEvery = 2 * time.Second

// server is an MCP server on which no tool call can end blank, or fail without isError and text.
type server struct {
	*mcp.Server
	params map[string][]param // by tool
	log    *slog.Logger
	token  func() string // mcpd's, which no log line may show
	// stop ends stopping, and with it every call under way.
	stopping context.Context
	stop     func()
}

func newGuardedServer(about *mcp.Implementation, log *slog.Logger, token func() string) *server {
	s := &server{Server: mcp.NewServer(about, nil), params: map[string][]param{}, log: log, token: token}
	s.stopping, s.stop = context.WithCancel(context.Background())
	s.AddReceivingMiddleware(s.middleware)
	return s
}

func addTool[In, Out any](s *server, name, description string, params []param, do func(context.Context, In) (Out, error)) {
	properties, required := map[string]any{}, []string{}
	for _, p := range params {
		property := map[string]any{"type": "string", "description": p.about}
		if p.enum != nil {
			property["enum"] = p.enum
		}
		properties[p.name], required = property, append(required, p.name)
	}
	s.params[name] = params
	mcp.AddTool(s.Server, &mcp.Tool{
		Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
		InputSchema: map[string]any{"type": "object", "properties": properties, "required": required, "additionalProperties": false},
	}, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, Out, error) {
		out, err := do(ctx, in)
		return nil, out, err
	})
}

func (s *server) middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		toolCall, ok := req.(*mcp.CallToolRequest)
		if !ok || toolCall.Params == nil {
			return next(ctx, method, req)
		}
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(s.stopping, func() { cancel(errStopping) })()
		defer sendProgress(ctx, toolCall)()

		var result *mcp.CallToolResult
		call := &guard.Call{}
		err := call.Run(ctx, s.log, func(ctx context.Context) error {
			redact.Add(ctx, s.token())
			call.Operation = redact.Text(ctx, toolCall.Params.Name, 100)
			if err := s.cleanArguments(ctx, call, toolCall.Params); err != nil {
				return guard.As(guard.BadArgument, err)
			}
			got, err := next(ctx, method, req)
			if result, _ = got.(*mcp.CallToolResult); err == nil {
				err = failureIn(result)
			}
			if err != nil && ctx.Err() != nil { // the cancellation caused the failure, so do not blame mcpd
				return guard.As(guard.Canceled, context.Cause(ctx))
			}
			return err
		})
		if _, known := s.params[toolCall.Params.Name]; !known { // the specification makes an unknown tool a protocol error
			return nil, err
		} else if err != nil {
			result = errorResult(fmt.Errorf("%s failed: %w", call.Operation, err))
		}
		return result, nil
	}
}

func errorResult(err error) *mcp.CallToolResult {
	result := new(mcp.CallToolResult)
	// Protocol 2026-07-28 needs resultType. The SDK sets it on its own results alone, and has no setter.
	_ = json.Unmarshal([]byte(`{"resultType":"complete"}`), result)
	result.SetError(err)
	return result
}

// sendProgress tells a client that asked for it that the call is alive, until stop is called.
func sendProgress(ctx context.Context, call *mcp.CallToolRequest) (stop func()) {
	token := call.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var sending sync.WaitGroup
	sending.Go(func() {
		for waited, ticks := progressEvery, time.Tick(progressEvery); ; waited += progressEvery {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				_ = call.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ // a broken session fails the reply too
					ProgressToken: token, Progress: waited.Seconds(), Message: fmt.Sprintf("waiting for an answer (%s)", waited),
				})
			}
		}
	})
	return func() { cancel(); sending.Wait() }
}

// failureIn returns the error that a result holds, or that its being blank amounts to.
func failureIn(result *mcp.CallToolResult) error {
	if result == nil {
		return errors.New("internal error, please report it: the tool returned no result")
	}
	var text strings.Builder
	for _, content := range result.Content {
		if t, ok := content.(*mcp.TextContent); ok {
			text.WriteString(strings.TrimSpace(t.Text))
		}
	}
	switch {
	case slices.Contains([]string{"", "null", "{}"}, text.String()):
		return errors.New("internal error, please report it: the tool returned an empty result")
	case result.GetError() != nil:
		return result.GetError()
	case result.IsError:
		return errors.New(text.String())
	}
	return nil
}
