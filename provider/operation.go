package provider

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/gateway"
)

// operation is one call from the engine, under the guard.
type operation struct {
	*session // nil until the provider is configured
	ctx      context.Context
	urn      resource.URN // of the resource, if there is one
	call     *guard.Call
	log      logger
	// rejected is for the log alone: the engine takes failed checks as a response, not as an error.
	rejected error
}

// logger is the engine's log.
type logger interface {
	Debug(string)
	Info(string)
	InfoStatus(string)
	Warning(string)
}

// Progress replaces the progress line.
func (o *operation) Progress(line string) { o.log.InfoStatus(asText(line)) }

// Info shows a line that stays.
func (o *operation) Info(line string) { o.log.Info(asText(line)) }

// Warn shows a warning.
func (o *operation) Warn(message string) { o.log.Warning(asText(message)) }

// colorMark starts a colour code in the messages that Pulumi prints, and a code that it does not know crashes it.
const colorMark = "<{%"

// asText keeps Pulumi from reading a project's name, or a server's words, as a colour code.
func asText(message string) string { return strings.ReplaceAll(message, colorMark, `<{\x25`) }

// debugLog sends each line of a slog handler to the engine.
type debugLog struct{ logger }

func (l debugLog) Write(line []byte) (int, error) {
	l.Debug(asText(strings.TrimSpace(string(line))))
	return len(line), nil
}

// guarded puts one operation under the guard.
func guarded[Req, Resp any](s *server, name string, do func(*operation, Req) (Resp, error)) func(context.Context, Req) (Resp, error) {
	return func(ctx context.Context, req Req) (resp Resp, err error) {
		// After a Ctrl-C, the clean-up still has things to say.
		o := &operation{session: s.session.Load(), log: s.logger(context.WithoutCancel(ctx)), call: &guard.Call{Operation: name}}
		logged := o.call.Run(ctx, slog.New(slog.NewJSONHandler(debugLog{o.log}, nil)), func(ctx context.Context) error {
			if o.ctx = ctx; o.session != nil && o.url.Secret {
				redact.Add(ctx, o.url.V)
			}
			if resp, err = do(o, req); err != nil {
				return err
			}
			return o.rejected
		})
		if o.rejected != nil {
			return resp, err
		} else if logged != nil && strings.Contains(logged.Error(), colorMark) {
			return resp, errors.New(asText(logged.Error()))
		}
		return resp, logged
	}
}

// open decodes a resource's inputs and state, and notes their secrets.
func (o *operation) open(urn resource.URN, inputProps, stateProps property.Map) (t *resourceType, inputs, state model) {
	o.urn, o.call.Args = urn, shown(inputProps)
	hide(o.ctx, property.New(inputProps))
	hide(o.ctx, property.New(stateProps.Delete("ids")))
	t = resourceTypes[string(urn.Type())]
	inputs, state = t.decode(inputProps), t.decode(stateProps)
	for _, m := range []model{inputs, state} {
		if m.servedModel().Secret {
			redact.Add(o.ctx, gateway.Family(m.servedModel().V))
		}
	}
	for _, name := range secretNames(inputs, state) {
		redact.Add(o.ctx, name)
	}
	return t, inputs, state
}
