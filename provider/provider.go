// Package provider is the Pulumi side of pulumi-mcpctl. Pulumi's types stop here.
//
// This file takes the engine's calls. It decodes their properties into a model, hands that to one step of the
// lifecycle, and encodes what comes back. Each step has its file: check.go, diff.go, preview.go, update.go (which also
// creates and deletes), refresh.go and import.go.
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

// resourceType is what differs between the resources. The rest of their lifecycle is the same.
type resourceType struct {
	layout
	// fill adds to the inputs what the program leaves out. It makes no request. It may be nil, and so may imported.
	fill func(o *operation, c *cleaner, inputs model)
	// imported turns the rows of an import into the inputs that a person would write.
	imported func(inputs, state model)
}

var resourceTypes = map[string]*resourceType{
	Name + ":index:Llm":    {layout: llmLayout, fill: fillLlm, imported: importedLlm},
	Name + ":index:LlmRow": {layout: llmRowLayout},
}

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
	inputs := t.decode(c.object("", t.args, req.Inputs, false))
	if t.fill != nil {
		t.fill(o, c, inputs)
	}
	inputs = checkSettings(c, t.layout, inputs)
	o.claim(c, t.layout, inputs)
	checked := t.encode(inputs)
	o.call.Args, o.rejected = shown(checked), c.err()
	return p.CheckResponse{Inputs: checked, Failures: c.failures}, nil
}

func onDiff(o *operation, req p.DiffRequest) (p.DiffResponse, error) {
	t, inputs, state := o.open(req.Urn, req.Inputs, req.State)
	found, err := o.diffRows(t.layout, inputs, state, req.IgnoreChanges)
	return found.response(), err
}

func onCreate(o *operation, req p.CreateRequest) (p.CreateResponse, error) {
	resp, err := onUpdate(o, p.UpdateRequest{Urn: req.Urn, Inputs: req.Properties, DryRun: req.DryRun})
	created := p.CreateResponse{Properties: resp.Properties, PartialState: resp.PartialState}
	if !req.DryRun && (err == nil || resp.PartialState != nil) {
		created.ID = resourceID(resourceTypes[string(req.Urn.Type())].decode(resp.Properties))
	}
	return created, err
}

func onUpdate(o *operation, req p.UpdateRequest) (resp p.UpdateResponse, _ error) {
	t, inputs, state := o.open(req.Urn, req.Inputs, req.State)
	if req.DryRun {
		return p.UpdateResponse{Properties: t.encode(o.previewRows(t.layout, inputs, state, req.IgnoreChanges))}, nil
	}
	next, err := o.updateRows(t.layout, inputs, state, req.IgnoreChanges)
	if err != nil {
		o.claims.Add(claims.Unseen, o.claimant(inputs))
	}
	if next.exists() {
		if resp.Properties = t.encode(next); err != nil { // this has the engine store a state that comes with an error
			resp.PartialState = &p.InitializationFailed{Reasons: []string{asText(err.Error())}}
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
		inputs, state, err = o.refreshRows(t.layout, inputs, state)
		req.ID = resourceID(state)
	} else if inputs, state, err = o.importRows(t.layout, req.ID); err != nil {
		err = fmt.Errorf("cannot import %q: %w", req.ID, err)
	} else if state.exists() && t.imported != nil {
		t.imported(inputs, state)
	}
	if err != nil || !state.exists() {
		return p.ReadResponse{}, err // with no error, the engine's sign for "does not exist"
	}
	return p.ReadResponse{ID: req.ID, Inputs: t.encode(inputs), Properties: t.encode(state)}, nil
}

func onDelete(o *operation, req p.DeleteRequest) (struct{}, error) {
	_, _, state := o.open(req.Urn, req.OldInputs, req.Properties)
	return struct{}{}, o.deleteRows(state)
}
