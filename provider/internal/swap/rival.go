package swap

import (
	"fmt"
	"slices"

	"github.com/mcpctl/pulumi-mcpctl/internal/measure"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// Rival is another row that services pick for a step's tier, in place of the step's own row.
// A swap does nothing for those services, so the update fails if the rival is down.
type Rival struct {
	resolver.Result
	// Label is the row's name, for messages.
	Label string
}

// rival applies the resolver's rules to the rows as they will be after the plan.
func (p Plan) rival(goal Goal, live Live, step Step) *Rival {
	rows := []mcpd.Row{{Name: step.Name, Tier: step.tier()}}
	for name, row := range live.Rows {
		if row.Tier == step.tier() && !goal.wants(name) && (goal.Keep || p.Owned[name] != row.ID) {
			rows = append(rows, *row)
		}
	}
	pick := resolver.Pick(rows, step.tier(), live.Prefer[step.tier()])
	// A row that another resource is moving is proved by that resource, which may not have had its turn yet.
	if !pick.Found || pick.Name == step.Name || live.Moving(live.Rows[pick.Name]) || mcpd.CanInfer(pick.Rows[0].Type) != nil {
		return nil
	}
	if live.Declared(live.Rows[pick.Name]) && !slices.Contains(live.Prefer[step.tier()], pick.Name) {
		return &Rival{pick.Result, rowWithID(pick.ID)}
	}
	return &Rival{pick.Result, goal.Label(pick.Name)}
}

// rowWithID stands for a row whose name may be another resource's secret.
func rowWithID(id string) string { return "the row with id " + id }

// readRivals is part of decide. It waits for our own rows to answer, because on one GPU their loading can take a rival down.
func (e *evidence) readRivals() {
	for i := range e.Rows {
		if e.firstAnswer(i).IsZero() {
			return
		}
	}
	for i, step := range e.steps {
		if step.Rival != nil {
			rival := e.log.Read(measure.Subject{Row: step.Rival.Name}, measure.Rule{Limit: measure.ShortTry})
			e.Rows[i].Rival = &rival
			e.fault(measure.Measurement{Ended: rival.Last.Ended, Err: &deadRival{i, rival.Last.Err}}, rival.Down)
		}
	}
}

// deadRival is the fault of a step whose rival is down.
type deadRival struct {
	row int
	error
}

func (s Step) rivalError(err error) error {
	model := s.Show(mcpd.FieldModel, s.Rival.Model)
	if slices.Contains(s.Secret, mcpd.FieldModel) {
		model = "model"
	}
	return fmt.Errorf("%s: the %s tier is down, because services resolve it to this row and not to %s, and its %s does not answer: %w\n"+
		"Move %[1]s to a model that answers, or delete it, or put %[3]s first in the services' preference list and the provider's", s.Rival.Label, s.tier(), s.Label, model, err)
}

// RivalWarning says that services will get another row than the step's.
func (s Step) RivalWarning(other, reason string) string {
	return fmt.Sprintf("services resolve the %s tier to %s (%s), not to %s. If that is not what you want, "+
		"put %[4]s first in their preference list and the provider's", s.tier(), other, reason, s.Label)
}
