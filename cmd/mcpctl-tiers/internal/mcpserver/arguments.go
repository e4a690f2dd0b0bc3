package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
)

// maxLogged is how much of an argument is logged or quoted.
const maxLogged = 200

// param is one required string argument of a tool. It gives both the schema and the check.
type param struct {
	name, about, expected string
	enum                  []string
	clean                 func(typed string) (string, error)
}

// cleanArguments comes before the SDK's own validation, whose messages do not say what is accepted.
func (s *server) cleanArguments(ctx context.Context, call *guard.Call, toolCall *mcp.CallToolParamsRaw) error {
	params, ok := s.params[toolCall.Name]
	if !ok {
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q; expected one of %s",
			call.Operation, strings.Join(slices.Sorted(maps.Keys(s.params)), ", "))}
	}
	var problems, accepted []string
	var given map[string]json.RawMessage // not decoded further, since a value can be huge
	if len(toolCall.Arguments) > 0 && json.Unmarshal(toolCall.Arguments, &given) != nil {
		problems = append(problems, "arguments: expected a JSON object")
	}
	cleaned, logged := map[string]string{}, map[string]any{}
	for _, p := range params {
		accepted = append(accepted, fmt.Sprintf("%s (%s)", p.name, p.expected))
		var (
			value string
			err   error
		)
		raw := given[p.name]
		switch {
		case raw == nil || string(raw) == "null":
			err = fmt.Errorf("missing; expected %s", p.expected)
		case json.Unmarshal(raw, &value) != nil:
			value, err = string(raw), fmt.Errorf("expected a string, got %s", raw)
		default:
			cleaned[p.name], err = p.clean(value)
		}
		if err != nil {
			problems = append(problems, p.name+": "+redact.Text(ctx, err.Error(), maxLogged))
		}
		if raw != nil {
			logged[p.name] = redact.Text(ctx, value, maxLogged)
		}
		delete(given, p.name)
	}
	unknown := slices.AppendSeq(make([]string, 0, len(given)), maps.Keys(given)) // sized at once, since there can be a million
	slices.Sort(unknown)
	for _, name := range unknown[:min(len(unknown), maxListed)] {
		name = redact.Text(ctx, name, 100)
		problems = append(problems, name+": no such parameter")
		logged[name] = redact.Mask // an invented parameter may well be a key
	}
	if call.Args = logged; len(problems) > 0 {
		return fmt.Errorf("%s\nIt accepts %s", strings.Join(problems, "\n"), cmp.Or(strings.Join(accepted, " and "), "no parameters"))
	}
	toolCall.Arguments, _ = json.Marshal(cleaned) // strings always marshal
	return nil
}
