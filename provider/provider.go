// Package provider is the Pulumi side of pulumi-mcpctl. Pulumi's types stop here.
//
// This file takes the engine's calls. It decodes their properties into a model, hands that to the resource's own
// lifecycle in llm.go or llmrow.go, and encodes what comes back.
package provider

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi-go-provider/middleware/cancel"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/mcpctl/pulumi-mcpctl/provider/internal/claims"
)

// Name is the name of the Pulumi package.
const Name = "mcpctl"

// resourceType is one resource's lifecycle.
type resourceType interface {
	layout() layout
	// check fills in what the program leaves out. It makes no request.
	check(o *operation, c *cleaner, inputs model) model
	diff(o *operation, inputs, state model, ignore ignored) (changes, error)
	preview(o *operation, inputs, state model, ignore ignored) model
	// update is also create, from the empty state. Beside an error it returns a state only if the old one is no longer true.
	update(o *operation, inputs, state model, ignore ignored) (model, error)
	refresh(o *operation, inputs, state model) (newInputs, newState model, _ error)
	importID(o *operation, id string) (inputs, state model, _ error)
	delete(o *operation, state model) error
}

var resourceTypes = map[string]resourceType{Name + ":index:Llm": &Llm{}, Name + ":index:LlmRow": &LlmRow{}}

// unknownType is for Check and Read, one of which is the first call about any resource.
func unknownType(urn resource.URN) error {
	return fmt.Errorf("unknown resource type %s; expected %s:index:Llm or %[2]s:index:LlmRow", urn.Type(), Name)
}

// New returns the provider.
func New() p.Provider { return newServer().provider() }

type server struct {
	session atomic.Pointer[session]
	claims  claims.Book
	logger  func(context.Context) logger
	// transport is nil, but for tests that run on a fake clock.
	transport http.RoundTripper
}

func newServer() *server {
	return &server{logger: func(ctx context.Context) logger { return p.GetLogger(ctx) }}
}

func (s *server) provider() p.Provider {
	configure := guarded(s, "Configure", func(o *operation, r p.ConfigureRequest) (*session, error) { return o.configure(r, s) })
	remove := guarded(s, "Delete", onDelete)
	return cancel.Wrap(p.Provider{
		GetSchema: guarded(s, "GetSchema", func(o *operation, r p.GetSchemaRequest) (p.GetSchemaResponse, error) {
			return inferred().GetSchema(o.ctx, r)
		}),
		CheckConfig: guarded(s, "CheckConfig", (*operation).checkConfig),
		DiffConfig:  guarded(s, "DiffConfig", (*operation).diffConfig),
		Configure: func(ctx context.Context, r p.ConfigureRequest) error {
			session, err := configure(ctx, r)
			s.session.Store(session)
			return err
		},
		Invoke: guarded(s, "Invoke", (*operation).invoke),
		Check:  guarded(s, "Check", onCheck),
		Diff:   guarded(s, "Diff", onDiff),
		Create: guarded(s, "Create", onCreate),
		Read:   guarded(s, "Read", onRead),
		Update: guarded(s, "Update", onUpdate),
		Delete: func(ctx context.Context, r p.DeleteRequest) error {
			_, err := remove(ctx, r)
			return err
		},
	})
}

func onCheck(o *operation, req p.CheckRequest) (p.CheckResponse, error) {
	t, c := resourceTypes[string(req.Urn.Type())], &cleaner{ctx: o.ctx}
	if t == nil {
		return p.CheckResponse{}, unknownType(req.Urn)
	}
	o.urn = req.Urn
	inputs := t.check(o, c, t.layout().decode(c.object("", t.layout().args, req.Inputs, false)))
	o.claim(c, t.layout(), inputs)
	checked := t.layout().encode(inputs)
	o.call.Args, o.rejected = shown(checked), c.err()
	return p.CheckResponse{Inputs: checked, Failures: c.failures}, nil
}

func onDiff(o *operation, req p.DiffRequest) (p.DiffResponse, error) {
	t, inputs, state := o.open(req.Urn, req.Inputs, req.State)
	found, err := t.diff(o, inputs, state, req.IgnoreChanges)
	return found.response(), err
}

func onCreate(o *operation, req p.CreateRequest) (p.CreateResponse, error) {
	resp, err := onUpdate(o, p.UpdateRequest{Urn: req.Urn, Inputs: req.Properties, DryRun: req.DryRun})
	created := p.CreateResponse{Properties: resp.Properties, PartialState: resp.PartialState}
	if !req.DryRun && (err == nil || resp.PartialState != nil) {
		created.ID = resourceID(resourceTypes[string(req.Urn.Type())].layout().decode(resp.Properties))
	}
	return created, err
}

func onUpdate(o *operation, req p.UpdateRequest) (resp p.UpdateResponse, _ error) {
	t, inputs, state := o.open(req.Urn, req.Inputs, req.State)
	if req.DryRun {
		return p.UpdateResponse{Properties: t.layout().encode(t.preview(o, inputs, state, req.IgnoreChanges))}, nil
	}
	next, err := t.update(o, inputs, state, req.IgnoreChanges)
	if err != nil {
		o.claims.Add(claims.Unseen, o.claimant(inputs))
	}
	if next.exists() {
		if resp.Properties = t.layout().encode(next); err != nil { // this has the engine store a state that comes with an error
			resp.PartialState = &p.InitializationFailed{Reasons: []string{err.Error()}}
		}
	}
	return resp, err
}

func onRead(o *operation, req p.ReadRequest) (_ p.ReadResponse, err error) {
	if resourceTypes[string(req.Urn.Type())] == nil {
		return p.ReadResponse{}, unknownType(req.Urn)
	}
	t, inputs, state := o.open(req.Urn, req.Inputs, req.Properties)
	if state.exists() {
		inputs, state, err = t.refresh(o, inputs, state)
		req.ID = resourceID(state)
	} else if inputs, state, err = t.importID(o, req.ID); err != nil {
		err = fmt.Errorf("cannot import %q: %w", req.ID, err)
	}
	if err != nil || !state.exists() {
		return p.ReadResponse{}, err // with no error, the engine's sign for "does not exist"
	}
	return p.ReadResponse{ID: req.ID, Inputs: t.layout().encode(inputs), Properties: t.layout().encode(state)}, nil
}

func onDelete(o *operation, req p.DeleteRequest) (struct{}, error) {
	t, _, state := o.open(req.Urn, req.OldInputs, req.Properties)
	return struct{}{}, t.delete(o, state)
}
