package provider

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/mcpctl/pulumi-mcpctl/internal/guard"
	"github.com/mcpctl/pulumi-mcpctl/internal/httpjson"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

// read is both refresh and import. It writes nothing and runs no inference.
func (o *operation) read(req p.ReadRequest) (p.ReadResponse, error) {
	if state := flatten(req.Properties); state.has("ids") {
		resp, err := o.refresh(flatten(req.Inputs), state)
		return resp, withStoredTokenHint(err)
	}
	return o.importRows(req.ID)
}

func withStoredTokenHint(err error) error {
	if httpjson.Details(err).Status == http.StatusUnauthorized {
		return fmt.Errorf("%w\nrefresh and destroy use the token stored in the stack's state until a plain pulumi up stores the new one", err)
	}
	return err
}

// refresh never drops the resource: a row that is hidden from the token can look just like a deleted one, and its
// id is the only proof that it is ours. An update makes a deleted row again.
func (o *operation) refresh(inputs, old doc) (p.ReadResponse, error) {
	owned := ownedIDs(old)
	found := map[string]*mcpd.Row{} // under the owned names, whoever's they are
	err := o.registry.View(o.ctx, func(live map[string]*mcpd.Row) {
		for name := range owned {
			if row, ok := live[name]; ok {
				found[name] = row
			}
		}
	})
	if err != nil {
		return p.ReadResponse{}, err
	}

	rows := make([]*mcpd.Row, len(o.kind.slots))
	for i, s := range o.kind.slots {
		name := old.text(s.own("name"))
		switch row, ok := found[name]; {
		case ok && row.ID == owned[name]:
			rows[i] = row
		case ok:
			o.Warn(fmt.Sprintf("%s was made again by someone else (id %s). This resource keeps its own id, %s, "+
				"and will neither write nor delete that row unless adopt is true", name, row.ID, owned[name]))
		case owned[name] != "":
			o.Warn(fmt.Sprintf("%s is gone from mcpd, or hidden from this token. Its id, %s, is kept, and an update makes it again", name, owned[name]))
		}
	}
	state := o.kind.record(old, nil, rows)
	if slices.Contains(rows, nil) || !maps.EqualFunc(state, old, same) {
		state["verified"] = property.New(false)
	}
	for path, v := range inputs {
		if state.has(path) && !same(state[path], old[path]) {
			inputs[path] = state[path].WithSecret(state[path].Secret() || v.HasSecrets())
		}
	}
	return p.ReadResponse{ID: o.kind.id(state), Inputs: inputs.nest(), Properties: state.nest()}, nil
}

var errNoRow = errors.New("mcpd has no such row that this token may view")

func (o *operation) importRows(id string) (p.ReadResponse, error) {
	rows, err := o.rowsToImport(id)
	if errors.Is(err, errNoRow) {
		o.Warn(err.Error())
		return p.ReadResponse{}, nil // the engine's sign for "does not exist"
	} else if err != nil {
		return p.ReadResponse{}, fmt.Errorf("cannot import %q: %w", id, err)
	}
	base, owned := doc{}, map[string]string{}
	for i, s := range o.kind.slots {
		owned[rows[i].Name] = rows[i].ID
		for field, value := range rows[i].Fields() {
			if field != mcpd.FieldTier && field.Plain(value) != nil {
				base[s.own(string(field))] = valueOf(field, value)
			}
		}
	}
	state := o.kind.record(base, nil, rows)
	fillDefaults(state)
	if state.has("fast.model") {
		state["servedModel"] = state["fast.model"]
	}
	// Pulumi writes a program from the inputs. In it, changing servedModel must be a swap.
	inputs := maps.Clone(state)
	for _, s := range o.kind.slots {
		if model, _ := swap.Expand(s.model, state.text("servedModel")); model == state.text(s.own("model")) {
			delete(inputs, s.own("model"))
		}
		for _, field := range mcpd.AllFields() {
			if own := s.own(string(field)); own != s.path(field) {
				delete(inputs, own) // a program cannot give the rows different backends
			}
		}
	}
	o.kind.setIDs(state, owned)
	state["verified"], state[importedKey] = property.New(false), property.New(true)
	return p.ReadResponse{ID: id, Inputs: inputs.nest(), Properties: state.nest()}, nil
}

// rowsToImport finds the rows that an import id names, in the order of the slots.
func (o *operation) rowsToImport(id string) ([]*mcpd.Row, error) {
	names := strings.SplitN(id, ",", len(o.kind.slots))
	if len(names) != len(o.kind.slots) {
		return nil, guard.As(guard.BadArgument,
			fmt.Errorf("expected %d row names joined by a comma, such as vllm-current,vllm-think", len(o.kind.slots)))
	}
	named := make([]*mcpd.Row, len(names))
	err := o.registry.View(o.ctx, func(live map[string]*mcpd.Row) {
		for i := range names {
			names[i] = strings.TrimSpace(names[i])
			if row, ok := live[names[i]]; ok {
				named[i] = row
				continue
			}
			for _, row := range live {
				if row.ID == names[i] {
					named[i] = row
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	for i, row := range named {
		if row == nil {
			return nil, fmt.Errorf("%s: %w", names[i], errNoRow)
		} else if row.Virtual() {
			return nil, fmt.Errorf("%s is a virtual row, which someone's own machine publishes", row.Name)
		}
	}
	var rows []*mcpd.Row
	for _, s := range o.kind.slots {
		i := slices.IndexFunc(named, func(row *mcpd.Row) bool { return s.tier == "" || row.Tier == s.tier })
		if i < 0 {
			return nil, fmt.Errorf("expected one fast and one heavy row, but neither is %s. "+
				"To take them over and mend the tier, declare the resource with adopt: true", s.tier)
		}
		rows = append(rows, named[i])
	}
	return rows, nil
}
