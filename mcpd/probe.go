package mcpd

import (
	"context"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/retry"
)

// Probe proves that the named row answers now. A temporary failure is tried again for the timeout.
func (c *Client) Probe(ctx context.Context, name string) error {
	_, err := c.Await(ctx, name, For(c.timeout))
	return err
}

// Await probes the named row until it answers, and returns the model that its reply names. After each temporary
// failure it asks again whether to go on. When ctx ends the wait, the error is the last one that says more than that.
func (c *Client) Await(ctx context.Context, name string, again func(error) bool) (answeredBy string, _ error) {
	err := keepTrying(ctx, again, func() error {
		reply, err := c.Try(ctx, name, Ping())
		answeredBy = reply.Model
		return err
	})
	return answeredBy, err
}

// For returns an again function that says yes while the next try can begin within this much time.
func For(patience time.Duration) func(error) bool {
	giveUp := time.Now().Add(patience)
	return func(err error) bool { return time.Now().Add(askedWait(err)).Before(giveUp) }
}

// askedWait is the Retry-After of a server that has too much to do. A backend that is starting may be ready sooner than it says.
func askedWait(err error) time.Duration {
	if e := Details(err); e.Kind != Starting {
		return e.RetryAfter
	}
	return 0
}

func keepTrying(ctx context.Context, again func(error) bool, try func() error) error {
	var last error
	for pauses := retry.Pauses(); ; {
		began := time.Now()
		err := try()
		if err != nil && last != nil && ctx.Err() != nil {
			return last
		}
		if !KindOf(err).Temporary() || !again(err) {
			return err
		}
		// The try counts towards the pause: LiteLLM takes 5 s to say that a backend is starting.
		if last = err; !retry.Pause(ctx, max(pauses.NextBackOff()-time.Since(began), askedWait(err))) {
			return err
		}
	}
}

// Try puts a question to the named row, once. It does not wait for a backend that is starting. When the backend
// refuses a parameter, Try changes only that parameter and asks again. The Reply has a Form also beside an error.
func (c *Client) Try(ctx context.Context, name string, q Question) (Reply, error) {
	return c.Impatient().ask(ctx, inferPath(name), q)
}

func (c *Client) ask(ctx context.Context, path string, q Question) (Reply, error) {
	send := c.chat
	if q.Chat["stream"] == true {
		send = c.streamedChat
	}
	for given := q.Form; ; {
		reply, err := send(ctx, path, q.body())
		if amended := q.amended(err); amended != q.Form {
			q.Form = amended
			continue
		}
		if reply.Form = q.Form; KindOf(err) == BadRequest {
			reply.Form = given // no change has helped
		}
		return reply, err
	}
}
