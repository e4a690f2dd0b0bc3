package provider

import (
	"fmt"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/claims"
)

// checkSettings fills in the defaults that both resources have, and refuses settings that cannot go together.
func checkSettings(c *cleaner, l layout, inputs model) model {
	l.setDefaults(inputs.Settings)
	rowType, _ := inputs.Shared[mcpd.FieldType].V.(string)
	if err := mcpd.CanInfer(rowType); err != nil && inputs.verifies() {
		c.fail("verify", "expected false, since %v", err)
	}
	return inputs
}

// claim records the resource's row names, so that this run deletes no row of those names, whatever becomes of the
// resource's own step.
func (o *operation) claim(c *cleaner, l layout, inputs model) {
	for i, at := range l.places {
		r := inputs.Rows[i]
		key := claims.Name(o.url.V, r.Name.V)
		if r.Unknown || r.Name.Unknown {
			key = claims.Unseen
		} else if !r.Name.Set {
			continue // the check has failed
		}
		held := o.claims.Add(key, o.claimant(inputs))
		// Two resources that adopt one row would undo each other's work on every run, and both report success.
		if held.URN != string(o.urn) && key != claims.Unseen {
			c.refuse(at.own("name"), fmt.Errorf("expected a name of its own, but the resource %q declares the row %q too", held.Resource, r.Name.V),
				r.Name.V, r.Name.Secret)
		}
	}
}

func (o *operation) claimant(inputs model) claims.Claim {
	return claims.Claim{URN: string(o.urn), Resource: o.urn.Name(), Adopts: inputs.adopts()}
}
