package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/internal/redact"
)

// param is one required string argument of a tool. It gives both the schema and the check.
type param struct {
	name, about, expected string
	enum                  []string
	clean                 func(typed string) (string, error)
}

// guardedServer is an MCP server on which no tool call can end blank, or fail without isError and text.
type guardedServer struct {
	*mcp.Server
	params map[string][]param // by tool
	log    *log.Logger
	token  string
}

func newGuardedServer(about *mcp.Implementation, logTo io.Writer, token string) *guardedServer {
	s := &guardedServer{Server: mcp.NewServer(about, nil), params: map[string][]param{}, log: log.New(logTo, "", 0), token: token}
	s.AddReceivingMiddleware(s.middleware)
	return s
}

func addTool[In, Out any](s *guardedServer, name, description string, params []param, do func(context.Context, In) (Out, error)) {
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

func (s *guardedServer) middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		toolCall, ok := req.(*mcp.CallToolRequest)
		if !ok || toolCall.Params == nil {
			return next(ctx, method, req)
		}
		var result *mcp.CallToolResult
		call := &guard.Call{Operation: toolCall.Params.Name, Log: func(line string) { s.log.Print(line) }}
		err := call.Run(ctx, func(ctx context.Context) error {
			redact.Add(ctx, s.token)
			if err := s.cleanArguments(ctx, call, toolCall.Params); err != nil {
				return guard.As(guard.BadArgument, err)
			}
			got, err := next(ctx, method, req)
			if err != nil {
				return err
			}
			result, _ = got.(*mcp.CallToolResult)
			return failureIn(result)
		})
		if err != nil {
			result = &mcp.CallToolResult{}
			result.SetError(fmt.Errorf("%s failed: %w", redact.Short(ctx, call.Operation, 100), err))
		}
		return result, nil
	}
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
	switch f, ours := errors.AsType[*failure](result.GetError()); {
	case slices.Contains([]string{"", "null", "{}"}, text.String()):
		return errors.New("internal error, please report it: the tool returned an empty result")
	case ours:
		return guard.As(map[status]guard.Outcome{drift: guard.Failed, misuse: guard.BadConfig, unreachable: guard.Transient}[f.status], f)
	case result.GetError() != nil:
		return result.GetError()
	case result.IsError:
		return errors.New(text.String())
	}
	return nil
}

// cleanArguments comes before the SDK's own validation, whose messages do not say what is accepted.
func (s *guardedServer) cleanArguments(ctx context.Context, call *guard.Call, toolCall *mcp.CallToolParamsRaw) error {
	params, ok := s.params[toolCall.Name]
	if !ok {
		return fmt.Errorf("no such tool; expected one of %s", strings.Join(slices.Sorted(maps.Keys(s.params)), ", "))
	}
	var problems, accepted []string
	var given map[string]any
	if len(toolCall.Arguments) > 0 && json.Unmarshal(toolCall.Arguments, &given) != nil {
		problems = append(problems, "arguments: expected a JSON object")
	}
	cleaned, logged := map[string]string{}, map[string]any{}
	for _, p := range params {
		accepted = append(accepted, fmt.Sprintf("%s (%s)", p.name, p.expected))
		var err error
		switch value := given[p.name].(type) {
		case nil:
			err = fmt.Errorf("missing; expected %s", p.expected)
		case string:
			cleaned[p.name], err = p.clean(value)
		default:
			text, _ := json.Marshal(value)
			err = fmt.Errorf("expected a string, got %s", text)
		}
		if err != nil {
			problems = append(problems, redact.Short(ctx, p.name+": "+err.Error(), 200))
		}
		logged[p.name] = given[p.name]
		delete(given, p.name)
	}
	for _, name := range slices.Sorted(maps.Keys(given))[:min(len(given), maxListed)] {
		problems = append(problems, redact.Short(ctx, name, 100)+": no such parameter")
		logged[name] = redact.Mask // an invented parameter may well be a key
	}
	if call.Args = logged; len(problems) > 0 {
		return fmt.Errorf("%s\nIt accepts %s", strings.Join(problems, "\n"), cmp.Or(strings.Join(accepted, " and "), "no parameters"))
	}
	toolCall.Arguments, _ = json.Marshal(cleaned) // strings always marshal
	return nil
}
