package mcpd

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/retry"
)

// A rate limit can ask for a wait of a minute, twice the default timeout. Waits that the server asks for
// therefore have a budget of their own, of this many timeouts.
const askedWaitBudget = 5

// request is one call, which may take several tries.
type request struct {
	method string
	path   string // already escaped
	header http.Header
	body   []byte
	// decode reads a 2xx reply, once for each try that gets one.
	decode func(context.Context, *json.Decoder) error
	// keep replaces decode for a reply that is passed on. Unless it fails, it takes over closing the body.
	keep func(context.Context, *http.Response) error
	// inference marks a call that a model answers. Its reply may take as long to begin as the context allows.
	inference bool
	// landed makes the request a write. After a try with no clear answer it reads whether the write took effect.
	landed func(context.Context) (bool, error)
}

// do is the one request path. It sends the request, and again after a temporary failure: at least twice, and until
// the timeout has passed. A write or a prompt is sent again only when the last try is known to have had no effect.
func (c *Client) do(ctx context.Context, req request) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	pauses := retry.Pauses()
	giveUp, askedLeft := time.Now().Add(c.timeout), askedWaitBudget*c.timeout
	unclear := false
	for tries := 1; ; tries++ {
		token := c.login.token()
		failure := c.try(ctx, req, token)
		if failure != nil && failure.Kind == TokenRefused && c.login.renew(token) {
			token = c.login.token()
			failure = c.try(ctx, req, token)
		}
		if failure == nil {
			return nil
		}
		c.explain(ctx, failure, req, token)
		// A timed-out attempt may still be applied, so keep MayHaveApplied set on later attempts.
		unclear = unclear || failure.MayHaveApplied
		failure.MayHaveApplied = unclear
		if unclear && req.landed != nil {
			if landed, err := req.landed(ctx); err != nil {
				return failure
			} else if landed {
				return nil
			}
		}
		if !mayRepeat(ctx, req, failure) {
			return failure
		}

		pause := pauses.NextBackOff()
		if failure.RetryAfter > 0 {
			pause, askedLeft, giveUp = failure.RetryAfter, askedLeft-failure.RetryAfter, giveUp.Add(failure.RetryAfter)
		} else if left := time.Until(giveUp); left > 0 {
			pause = min(pause, left)
		} else if tries > 1 {
			return failure
		}
		if askedLeft < 0 {
			failure.Message += fmt.Sprintf(" (it asks for a wait of %s)", pause)
			return failure
		}
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= pause || !retry.Pause(ctx, pause) {
			failure.cause = context.Cause(ctx)
			return failure
		}
	}
}

func mayRepeat(ctx context.Context, req request, failure *Error) bool {
	switch {
	case req.inference && failure.MayHaveApplied:
		return false
	case req.inference && retry.IsImpatient(ctx):
		return failure.Kind == Unreachable || failure.Kind == RateLimited
	}
	return failure.Kind.Temporary()
}

// explain adds what only the client knows: whom it called, and with what kind of token.
func (c *Client) explain(ctx context.Context, failure *Error, req request, token string) {
	failure.peer = c.name + " at " + redact.Value(ctx, c.url)
	switch refused := failure.Kind == TokenRefused || failure.Kind == Forbidden; {
	case c.name != mcpdName:
	case refused && token == "":
		failure.Message += " (no token was sent: set MCPD_TOKEN or mcpctl:token, or log in to this address with the mcpctl CLI)"
	case refused && strings.HasPrefix(token, "mcpctl_pat_"):
		failure.Message += " (a token that starts with mcpctl_pat_ may not reach the rows: use the one from a login)"
	case req.inference && failure.Kind == Forbidden:
		failure.Message += " (an inference needs the run:llms permission, which edit does not include)"
	}
}

func marshal(body any) ([]byte, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return nil, fmt.Errorf("cannot write the request as JSON: %w", err)
	}
	return text, nil
}
