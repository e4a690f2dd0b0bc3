package swap

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
)

// defaultType is the type of a new row when the program gives none.
const defaultType = "openai"

// Live is what mcpd holds.
type Live struct {
	// Rows holds the real rows, by name.
	Rows map[string]*mcpd.Row
	// Trials holds the trial rows of other runs.
	Trials []*mcpd.Row
	// At is when the rows were read.
	At time.Time
	// Prefer holds each tier's preference list.
	Prefer map[mcpd.Tier][]string
	// Declared reports whether a resource of this program declares a row's name, and Moving whether it will move that row.
	Declared, Moving func(*mcpd.Row) bool
}

// holds reports whether the row of this name has this id.
func (l Live) holds(name, id string) bool { return l.Rows[name] != nil && l.Rows[name].ID == id }

// Plan is what a goal takes. It is never changed after it is made.
type Plan struct {
	// Steps has one step for each wanted row, in the same order.
	Steps []Step
	// Checks is set when the rows' abilities are to be checked.
	Checks bool
	// Owned is the goal's, and each row that a killed run made but could not record.
	Owned map[string]string
	// Removed holds the owned rows whose names have left the program.
	Removed []Removed
	// OldTrials holds the trial rows that a killed run left behind, and that no run can still be using.
	OldTrials []*mcpd.Row
}

// Step is what one row needs.
type Step struct {
	Want
	// Label is the row's name, for messages.
	Label string
	// Before is the live row, or nil for one to create.
	Before *mcpd.Row
	// Earlier is the live row that a renamed row replaces, if any.
	Earlier *mcpd.Row
	// Differs lists the fields in which Before is not as wanted.
	Differs []mcpd.Field
	// Write is what to send. It is empty for a row that is already right.
	Write mcpd.Fields
	// Refusal says why the step must not be taken.
	Refusal error
	// TrialName is the name of the trial row that proves the step, or "" if it needs none.
	TrialName string
	// Rival is the row that services pick in place of this one, if there is one to probe.
	Rival *Rival
	// Followers holds this row's earlier names that are yet to be deleted.
	Followers []*mcpd.Row
}

// Removed is an owned row whose name is no longer in the program.
type Removed struct {
	Name, ID string
	// Listed is set when mcpd lists it.
	Listed bool
}

// NewPlan plans a goal against the live rows. It is pure.
func NewPlan(goal Goal, live Live) Plan {
	plan := Plan{Owned: map[string]string{}, OldTrials: oldTrials(goal, live)}
	maps.Copy(plan.Owned, goal.Owned)
	maps.Copy(plan.Owned, madeByKilledRun(goal.By.URN, live))
	for _, want := range goal.Rows {
		step := Step{Want: want, Label: goal.Label(want.Name)}.against(live.Rows[want.Name])
		if live.holds(want.Replaces, plan.Owned[want.Replaces]) && !goal.wants(want.Replaces) {
			step.Earlier = live.Rows[want.Replaces]
		}
		if why := step.refusal(goal, plan.Owned[want.Name]); why != nil {
			step.Refusal = fmt.Errorf("%s: %w", step.Label, why)
		}
		if goal.Verify && goal.RunID != "" && step.NeedsTrial() {
			step.TrialName = step.trialName(goal)
		}
		if goal.Verify && want.Place != "" {
			step.Rival = plan.rival(goal, live, step)
		}
		plan.Steps, plan.Checks = append(plan.Steps, step), plan.Checks || goal.Verify && (goal.Recheck || step.NeedsTrial())
	}
	for _, name := range slices.Sorted(maps.Keys(plan.Owned)) {
		id, row := plan.Owned[name], live.Rows[name]
		if goal.wants(name) {
			continue
		}
		plan.Removed = append(plan.Removed, Removed{name, id, live.holds(name, id)})
		if live.holds(name, id) && !goal.Keep && !live.Declared(row) {
			if i := plan.successor(row); i >= 0 {
				plan.Steps[i].Followers = append(plan.Steps[i].Followers, row)
			}
		}
	}
	return plan
}

// against returns the step that makes this live row, which may be nil, as wanted.
func (s Step) against(before *mcpd.Row) Step {
	fields := maps.Clone(s.Fields)
	if s.Before, s.Differs, s.Write = before, nil, nil; before == nil {
		if s.Write = fields; fields[mcpd.FieldType] == nil {
			fields[mcpd.FieldType] = defaultType
		}
		return s
	}
	for _, field := range s.Ignored {
		delete(fields, field)
	}
	if s.Differs = before.Differs(fields); len(s.Differs) == 0 {
		return s
	}
	s.Write = mcpd.Fields{}
	for _, f := range Fields {
		if value, ok := fields[f.Name]; ok && s.touches(f) {
			s.Write[f.Name] = value
		}
	}
	return s
}

// touches reports whether a write of the step carries this field.
func (s Step) touches(f Field) bool { return f.Always || slices.Contains(s.Differs, f.Name) }

// Target is all that the row holds once the step is done.
func (s Step) Target() mcpd.Fields {
	target := mcpd.Fields{}
	if s.Before != nil {
		target = s.Before.Fields()
	}
	maps.Copy(target, s.Write)
	return target
}

// NeedsTrial reports whether the step could stop the row from answering.
func (s Step) NeedsTrial() bool {
	return s.Before == nil || len(s.Before.Differs(provedPart(s.Write))) > 0
}

// proving names the row whose answer proves the step.
func (s Step) proving() string { return cmp.Or(s.TrialName, s.Name) }

// InUse returns the row that callers use until the step is done, if there is one.
func (s Step) InUse() *mcpd.Row { return cmp.Or(s.Before, s.Earlier) }

// replaced returns the row whose abilities the step must keep, if there is one.
func (s Step) replaced() *mcpd.Row { return cmp.Or(s.Earlier, s.Before) }

// model gives the wanted model for a message.
func (s Step) model() string { return s.Show(mcpd.FieldModel, s.text(mcpd.FieldModel)) }

// private reports whether a copy of the row must be private.
func (s Step) private() bool { return s.InUse() != nil && s.InUse().Private() }

func (s Step) tier() mcpd.Tier { return mcpd.Tier(s.text(mcpd.FieldTier)) }

func (s Step) text(field mcpd.Field) string {
	text, _ := clean.Plain(field, s.Target()[field]).(string)
	return text
}

var errTaken = errors.New("the name is taken by a row that this resource does not own")

func (s Step) refusal(goal Goal, ownedID string) error {
	switch row := s.Before; {
	case row != nil && row.Virtual():
		return errors.New("that name belongs to a virtual row, which someone's own machine publishes and which is never adopted. Choose another name")
	case row != nil && row.ID != ownedID && !goal.Adopt && ownedID != "":
		return fmt.Errorf("%w (id %s; this resource's row was %s)", errTaken, row.ID, ownedID)
	case row != nil && row.ID != ownedID && !goal.Adopt:
		return fmt.Errorf("%w (id %s)", errTaken, row.ID)
	case len(s.Unknown) > 0:
		return nil
	case keyGoesToCloud(s.Target()) && (row == nil || !keyGoesToCloud(row.Fields())) && s.Fields[mcpd.FieldType] == nil:
		cloud := "the row would send its key to the public cloud of " + s.Show(mcpd.FieldType, s.text(mcpd.FieldType))
		if url, cleared := s.Fields[mcpd.FieldURL]; cleared && url == nil && row != nil {
			return fmt.Errorf("url has left the program, and the row has a key. Set url again: the row has %s. Without it, %s",
				s.Show(mcpd.FieldURL, row.URL), cloud)
		}
		return fmt.Errorf("with an apiKeyRef and no url, %s. Set url or, if that is what you want, state type", cloud)
	}
	if err := mcpd.CanInfer(s.text(mcpd.FieldType)); err != nil && goal.Verify {
		return fmt.Errorf("%w, so it cannot be verified. Set verify: false", err)
	}
	return nil
}

func keyGoesToCloud(row mcpd.Fields) bool {
	return clean.Plain(mcpd.FieldAPIKeyRef, row[mcpd.FieldAPIKeyRef]) != nil && clean.Plain(mcpd.FieldURL, row[mcpd.FieldURL]) == nil
}

const waysOn = `ways on:
  - If the resource was renamed, give its old name in the aliases option.
  - If you asked for a replacement, drop --replace: a plain up makes any change in place.
  - If the row was made elsewhere, set adopt: true, and it is never deleted. Or bring it in with pulumi import, and it
    is deleted with the resource.
  - If another provider's resource made it, such as a dynamic one, run pulumi state delete on that resource first, or it
    will delete the row after it has been adopted. Then set adopt: true`

// Refusals joins the reasons why the plan cannot be applied.
func (p Plan) Refusals() error {
	var refusals []error
	for _, step := range p.Steps {
		refusals = append(refusals, step.Refusal)
	}
	err := errors.Join(refusals...)
	if errors.Is(err, errTaken) {
		return fmt.Errorf("%w\n%s", err, waysOn)
	}
	return err
}

// Changes returns the table's line for each field of Differs.
func (s Step) Changes() []Field {
	return slices.DeleteFunc(slices.Clone(Fields), func(f Field) bool { return !slices.Contains(s.Differs, f.Name) })
}

// Dropped returns the fields of a renamed row that its answers may depend on, and that the new row does not get.
func (s Step) Dropped() []mcpd.Field {
	if s.Earlier == nil || s.Before != nil {
		return nil
	}
	return slices.DeleteFunc((&mcpd.Row{Type: defaultType}).Differs(provedPart(s.Earlier.Fields())), func(field mcpd.Field) bool {
		_, set := s.Fields[field]
		return set || slices.Contains(s.Unknown, field)
	})
}
