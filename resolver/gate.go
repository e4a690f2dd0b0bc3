package resolver

import (
	"context"
	"fmt"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// GateBanner is what a gate shows when it cannot rank and falls back to priority order.
const GateBanner = "⚠ Smart prompt-selection unavailable"

// Decider is the setting that chose a gate's row.
type Decider string

// The deciders, strongest first.
const (
	GlobalPin  Decider = "MCPCTL_GATE_SELECTION_LLM"
	ProjectPin Decider = "the project's llmProvider"
	FastTier   Decider = "the fast tier"
)

// GateChoice is the row that ranks a project's prompts.
type GateChoice struct {
	// Result holds only a Name for a pin. Its Cause is RankingOff for a pin of "none".
	Result
	DecidedBy Decider
}

// Gate chooses the row for a project with this llmProvider, which is "" when unset.
// A pin needs no request, so it wins even when the rows cannot be listed, and it may name a virtual row.
func (r *Resolver) Gate(ctx context.Context, llmProvider string) GateChoice {
	if pin, ok := r.Pin(llmProvider); ok {
		return pin
	}
	return GateChoice{r.Resolve(ctx, Fast), FastTier}
}

// InferGate calls the row that Gate chooses. A pin that fails is reported, never swapped for another row.
// For a pin of "none" it makes no request, and returns a [MissError] whose Cause is RankingOff.
func (r *Resolver) InferGate(ctx context.Context, llmProvider string, chat mcpd.Chat) (Answer, error) {
	pin, ok := r.Pin(llmProvider)
	if !ok {
		return r.Infer(ctx, Fast, chat)
	}
	if !pin.Found {
		return Answer{}, &MissError{Cause: pin.Cause, Reason: pin.Reason}
	}
	completion, err := r.client.Infer(ctx, pin.Name, chat)
	if err != nil {
		err = fmt.Errorf("%s: %w (%s)", pin.Name, err, pin.Reason)
	}
	return Answer{Completion: completion, Name: pin.Name}, err
}

// Pin returns the pin that decides for a project with this llmProvider, if there is one.
func (r *Resolver) Pin(llmProvider string) (GateChoice, bool) {
	name, by := r.gatePin, GlobalPin
	if name == "" {
		name, by = strings.TrimSpace(llmProvider), ProjectPin
	}
	switch {
	case name == "":
		return GateChoice{}, false
	case strings.EqualFold(name, "none"):
		return GateChoice{Result{Cause: RankingOff, Reason: fmt.Sprintf("ranking is turned off by %s", by)}, by}, true
	}
	return GateChoice{Result{Found: true, Name: name, Reason: fmt.Sprintf("pinned by %s", by)}, by}, true
}
