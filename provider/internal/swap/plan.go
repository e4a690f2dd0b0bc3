// Package swap moves a set of mcpd rows to what a program asks for, all or nothing, and proves that they answer.
package swap

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/gateway"
)

// DefaultType is the type of a new row when the program gives none.
const DefaultType = "openai"

// Want is one row as the program asks for it.
type Want struct {
	Name string
	// Fields holds the fields that the program manages. The rest are left alone.
	Fields mcpd.Fields
	// Ignored lists fields that are set on a new row only.
	Ignored []mcpd.Field
	// Secret lists fields whose live value must not be shown either.
	Secret []mcpd.Field
	// Replaces is the earlier name of a renamed row.
	Replaces string
	// ModelFix tells the user how to change the model, should it turn out not to be served.
	ModelFix string
}

// Goal is all that one resource asks for.
type Goal struct {
	Rows []Want
	// Owned maps the names of the resource's rows to their ids.
	Owned map[string]string
	// Adopt takes over rows that have the wanted names, and deletes none.
	Adopt bool
	// Spared names owned rows that must not be deleted.
	Spared        map[string]bool
	SkipAuthCheck bool
	Gateway       *gateway.Gateway
	Verify        bool
	VerifyTimeout time.Duration
}

// Step is what one row needs.
type Step struct {
	Want
	// Before is the live row, or nil for one to create.
	Before *mcpd.Row
	// Earlier is the live row that a renamed row replaces, if any.
	Earlier *mcpd.Row
	// Differs lists the fields in which Before is not as wanted.
	Differs []mcpd.Field
	// Write is what to send. It is empty for a row that is already right.
	Write mcpd.Fields
	// Conflict says why the row cannot be touched.
	Conflict error
}

// Plan has one step for each wanted row, in the same order.
type Plan []Step

// NewPlan plans a goal against the live rows, which are keyed by name. It is pure.
func NewPlan(goal Goal, live map[string]*mcpd.Row) Plan {
	plan := make(Plan, len(goal.Rows))
	for i, want := range goal.Rows {
		step := Step{Want: want}
		if earlier, ok := live[want.Replaces]; ok && earlier.ID == goal.Owned[want.Replaces] && !goal.wants(want.Replaces) {
			step.Earlier = earlier
		}
		switch row, exists := live[want.Name]; {
		case !exists:
			step.Write = maps.Clone(want.Fields)
			if step.Write[mcpd.FieldType] == nil {
				step.Write[mcpd.FieldType] = DefaultType
			}
		case row.Virtual():
			step.Conflict = fmt.Errorf("%s: that name belongs to a virtual row, which someone's own machine publishes and "+
				"which is never adopted. Choose another name", want.Name)
		case row.ID != goal.Owned[want.Name] && !goal.Adopt:
			step.Conflict = nameTaken(row, goal.Owned[want.Name])
		default:
			step.update(row)
		}
		plan[i] = step
	}
	return plan
}

func (s *Step) update(row *mcpd.Row) {
	s.Before = row
	want := maps.Clone(s.Fields)
	for _, field := range s.Ignored {
		delete(want, field)
	}
	if s.Differs = row.Differs(want); len(s.Differs) == 0 {
		return
	}
	s.Write = mcpd.Fields{}
	for field, value := range want {
		// Tier and model always go together, so that no reader sees one without the other.
		if field == mcpd.FieldTier || field == mcpd.FieldModel || slices.Contains(s.Differs, field) {
			s.Write[field] = value
		}
	}
}

// Conflicts joins the reasons why the plan cannot be applied.
func (p Plan) Conflicts() error {
	var conflicts []error
	taken := false
	for _, step := range p {
		conflicts = append(conflicts, step.Conflict)
		taken = taken || errors.Is(step.Conflict, errTaken)
	}
	if taken {
		conflicts = append(conflicts, errors.New(waysOn))
	}
	return errors.Join(conflicts...)
}

var errTaken = errors.New("the name is taken by a row that this resource does not own")

const waysOn = `ways on:
  - If the resource was renamed, give its old name in the aliases option.
  - If you asked for a replacement, drop --replace: a plain up makes any change in place.
  - If a run that was killed made the row, delete it in mcpd.
  - If the row was made elsewhere, set adopt: true.
  - If another resource made it, such as a dynamic provider's, run pulumi state delete on that resource first, or it
    will delete the row after it has been adopted. Then set adopt: true`

func nameTaken(row *mcpd.Row, ownedID string) error {
	if ownedID != "" {
		return fmt.Errorf("%s: %w (id %s; this resource's row was %s)", row.Name, errTaken, row.ID, ownedID)
	}
	return fmt.Errorf("%s: %w (id %s)", row.Name, errTaken, row.ID)
}

func (g Goal) wants(name string) bool {
	return slices.ContainsFunc(g.Rows, func(w Want) bool { return w.Name == name })
}

// Leaver is an owned row whose name is no longer in the program.
type Leaver struct {
	Name, ID string
	// Stays is set when the row is left behind in mcpd instead of deleted.
	Stays bool
}

// Leavers returns the rows that leave the resource, by name.
func (g Goal) Leavers() []Leaver {
	var leavers []Leaver
	for _, name := range slices.Sorted(maps.Keys(g.Owned)) {
		if !g.wants(name) {
			leavers = append(leavers, Leaver{name, g.Owned[name], g.Adopt || g.Spared[name]})
		}
	}
	return leavers
}
