package swap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/internal/measure"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/gateway"
)

// unserved is a gateway's list that lacks the models of some rows.
type unserved struct {
	rows    []string
	message string
}

func (u *unserved) Error() string { return u.message }

// Unwrap has the list count as any other reply that says "unknown model".
func (u *unserved) Unwrap() error { return &mcpd.Error{Kind: mcpd.UnknownModel} }

func refusedRow(err error, name string) bool {
	u, ok := errors.AsType[*unserved](err)
	return ok && slices.Contains(u.rows, name)
}

// askGateway reads the gateway's list once, and refuses a model that the gateway does not serve.
func (r *run) askGateway(ctx context.Context) error {
	listed, err := r.goal.Gateway.Models(ctx)
	if err != nil {
		return err
	}
	models := gateway.Read(listed)
	if models.Silent() {
		r.say.Warn("the gateway lists no model for this key, only a marker, so the models were not checked against it")
	}
	err = missing(r.plan, models, "does not serve", func(model string) bool {
		short, cancel := context.WithTimeout(ctx, measure.ShortTry)
		defer cancel()
		return gateway.ServesUnlisted(short, r.goal.Gateway, model)
	})
	if doubt := doubtfulGuess(r.plan, models); err == nil && doubt != nil {
		r.say.Warn(doubt.Error())
	}
	return err
}

func gatewayError(err error) error {
	if _, ok := errors.AsType[*unserved](err); ok {
		return err
	}
	fix := "Check gateway.url and gateway.apiKey, or take gateway out of the program"
	if mcpd.KindOf(err).Temporary() {
		fix = "If it is still starting, raise verifyTimeout. " + fix
	}
	return fmt.Errorf("cannot check the models: %w\n%s", err, fix)
}

// Unlisted is for a preview. It asks the gateway once, runs no inference, and names each model that is not listed.
func (g Goal) Unlisted(ctx context.Context, plan Plan) error {
	listed, err := g.Gateway.Models(ctx)
	if err != nil {
		return fmt.Errorf("this preview could not check the models: %w", err)
	}
	models := gateway.Read(listed)
	return cmp.Or(missing(plan, models, "does not list", func(string) bool { return false }), doubtfulGuess(plan, models))
}

func missing(plan Plan, models gateway.Models, verb string, servedAnyway func(model string) bool) error {
	var rows, lines []string
	served := models.String()
	for _, step := range plan.Steps {
		model := step.text(mcpd.FieldModel)
		if slices.Contains(step.Secret, mcpd.FieldModel) {
			served = "[not shown, since a model is secret]"
		}
		if !slices.Contains(step.Unknown, mcpd.FieldModel) && !models.Silent() && !models.Lists(model) && !servedAnyway(model) {
			quoted := strings.TrimPrefix(step.Show(mcpd.FieldModel, model), "model ")
			rows = append(rows, step.Name)
			lines = append(lines, fmt.Sprintf("%s: the gateway %s %s. %s", step.Label, verb, quoted, sentence(step.SetModel)))
			if route := step.thinkingRoute(models); route != "" {
				lines = append(lines, step.suggest(route))
			}
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return &unserved{rows, strings.Join(append(lines, "It serves: "+served), "\n")}
}

// doubtfulGuess notices a row that moves to the default thinking route, although the served model has one of its own.
// For deepseek-v4-pro the default is deepseek-v4-think, which may be another model than deepseek-v4-pro-think.
func doubtfulGuess(plan Plan, models gateway.Models) error {
	for _, step := range plan.Steps {
		route, moves := step.thinkingRoute(models), step.Before == nil || slices.Contains(step.Differs, mcpd.FieldModel)
		if step.Guessed && moves && strings.HasPrefix(route, step.Served) && route != step.text(mcpd.FieldModel) {
			return fmt.Errorf("%s gets %s by default. %s", step.Label, step.model(), step.suggest(route))
		}
	}
	return nil
}

func (s Step) thinkingRoute(models gateway.Models) string {
	if s.Served == "" || slices.Contains(s.Secret, mcpd.FieldModel) {
		return ""
	}
	return models.ThinkingRoute(s.Served)
}

func (s Step) suggest(route string) string {
	template := route
	if suffix, ok := strings.CutPrefix(route, s.Served); ok {
		template = "{served}" + suffix
	}
	return fmt.Sprintf("The gateway lists %q, which looks like the thinking route of %q. To use it, set %s: {model: %q}", route, s.Served, s.Place, template)
}
