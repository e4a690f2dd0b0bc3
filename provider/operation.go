package provider

import (
	"context"
	"errors"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/internal/redact"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// operation is one call from the engine, under the guard.
type operation struct {
	*session // nil until the provider is configured
	ctx      context.Context
	kind     kind // of the resource, if there is one
	call     *guard.Call
	log      logger
	// rejected is for the log alone: the engine takes failed checks as a response, not as an error.
	rejected error
}

// logger is the engine's log.
type logger interface {
	Debug(string)
	InfoStatus(string)
	Warning(string)
}

// Progress shows a progress line.
func (o *operation) Progress(line string) { o.log.InfoStatus(redact.Text(o.ctx, line)) }

// Warn shows a warning.
func (o *operation) Warn(message string) { o.log.Warning(redact.Text(o.ctx, message)) }

// subject is what an operation is about.
type subject struct {
	urn resource.URN // of a resource of ours, else ""
	// checked holds properties that carry their secret marks. The first is logged.
	checked []property.Map
	// early is set for an operation that needs no configuration.
	early bool
}

// guarded puts one operation under the guard.
func guarded[Req, Resp any](s *server, name string, about func(Req) subject, do func(*operation, Req) (Resp, error)) func(context.Context, Req) (Resp, error) {
	return func(ctx context.Context, req Req) (resp Resp, _ error) {
		sub := about(req)
		// After a Ctrl-C, the undo still has things to say.
		o := &operation{session: s.session.Load(), log: s.logger(context.WithoutCancel(ctx))}
		o.call = &guard.Call{Operation: name, Log: o.log.Debug}
		if len(sub.checked) > 0 {
			o.call.Args = shown(sub.checked[0])
		}
		err := o.call.Run(ctx, func(ctx context.Context) (err error) {
			o.ctx = ctx
			if err := o.prepare(sub); err != nil {
				return err
			}
			if resp, err = do(o, req); err != nil {
				return err
			}
			return o.rejected
		})
		if o.rejected != nil {
			return resp, nil
		}
		return resp, err
	}
}

func (o *operation) prepare(sub subject) (err error) {
	for _, m := range sub.checked {
		hide(o.ctx, property.New(m))
		d := flatten(m)
		if d["servedModel"].Secret() {
			redact.Add(o.ctx, swap.Family(d.text("servedModel")))
		}
		if d["ids"].Secret() {
			for name := range ownedIDs(d) {
				redact.Add(o.ctx, name)
			}
		}
	}
	if sub.early {
		return nil
	}
	if o.session == nil {
		return guard.As(guard.BadConfig, errors.New("the provider is not configured"))
	}
	redact.Add(o.ctx, o.secretURL)
	if sub.urn != "" {
		o.kind, err = kindOf(sub.urn)
	}
	return err
}
