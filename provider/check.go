package provider

import (
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/claims"
)

// checkSettings fills in the defaults that both resources have, and refuses settings that cannot go together.
func checkSettings(c *cleaner, inputs model) model {
	inputs = inputs.withDefaults()
	rowType, _ := inputs.Shared[mcpd.FieldType].V.(string)
	if err := mcpd.CanInfer(rowType); err != nil && inputs.Verify.V {
		c.fail("verify", "expected false, since %v", err)
	}
	return inputs
}

// claim records the resource's row names, so that this run deletes no row of those names, whatever becomes of the
// resource's own step.
func (o *operation) claim(c *cleaner, urn resource.URN, l layout, inputs model) error {
	for i, at := range l.places {
		r := inputs.Rows[i]
		var err error
		held := claims.Claim{URN: string(urn), Resource: urn.Name(), Adopts: inputs.Adopt.V}
		if r.Unknown || r.Name.Unknown {
			err = o.claims.AddUnseen(urn.Name())
		} else if r.Name.Set { // else the check has failed
			held, err = o.claims.Add(o.url.V, r.Name.V, held)
		}
		if err != nil {
			return fmt.Errorf("cannot share the row names with the run's other providers: %w", err)
		}
		// Two resources that adopt one row would undo each other's work on every run, and both report success.
		if held.URN != string(urn) {
			c.refuse(at.own("name"), fmt.Errorf("expected a name of its own, but the resource %q declares the row %q too", held.Resource, r.Name.V),
				r.Name.V, r.Name.Secret)
		}
	}
	return nil
}
