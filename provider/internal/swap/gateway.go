package swap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/gateway"
)

// askGateway waits for the gateway's list, and refuses a model that the gateway does not serve.
func (r *run) askGateway(ctx context.Context) error {
	if r.goal.Gateway == nil {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, r.goal.VerifyTimeout)
	stop := r.showProgress(func() string { return "the gateway" })
	listed, err := r.goal.Gateway.Models(waiting, func(error) bool { return true })
	stop()
	cancel()
	if err != nil {
		fix := "Check gateway.url and gateway.apiKey, or take gateway out of the program"
		if mcpd.KindOf(err).Temporary() {
			fix = "If it is still starting, raise verifyTimeout. " + fix
		}
		return fmt.Errorf("cannot check the models: %w\n%s", err, fix)
	}
	models := gateway.Read(listed)
	if models.Silent() {
		r.say.Warn("the gateway lists no model for this key, only a marker, so the models were not checked against it")
	}
	return r.goal.missing(r.plan, models, "does not serve", func(model string) bool {
		short, cancel := context.WithTimeout(ctx, shortTry)
		defer cancel()
		return gateway.ServesUnlisted(short, r.goal.Gateway, model)
	})
}

// Unlisted is for a preview. It asks the gateway once, runs no inference, and names each model that is not listed.
func (g Goal) Unlisted(ctx context.Context, plan Plan) error {
	listed, err := g.Gateway.Models(ctx, mcpd.For(0))
	if err != nil {
		return fmt.Errorf("this preview could not check the models: %w", err)
	}
	return g.missing(plan, gateway.Read(listed), "does not list", func(string) bool { return false })
}

func (g Goal) missing(plan Plan, models gateway.Models, verb string, servedAnyway func(model string) bool) error {
	var lines []string
	served := models.String()
	for _, step := range plan.Steps {
		model := step.text(mcpd.FieldModel)
		if slices.Contains(step.Secret, mcpd.FieldModel) {
			served = "[not shown, since a model is secret]"
		}
		if !slices.Contains(step.Unknown, mcpd.FieldModel) && !models.Silent() && !models.Lists(model) && !servedAnyway(model) {
			quoted := strings.TrimPrefix(step.Show(mcpd.FieldModel, model), "model ")
			lines = append(lines, fmt.Sprintf("%s: the gateway %s %s. %s", g.Label(step.Name), verb, quoted, sentence(step.SetModel)))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return errors.New(strings.Join(append(lines, "It serves: "+served), "\n"))
}
