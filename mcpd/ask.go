package mcpd

import (
	"context"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/retry"
)

// Try puts a question to the named row, once. It does not wait for a backend that is starting. When the backend
// refuses a parameter, Try changes only that parameter and asks again. The Reply has a Form also beside an error.
func (c *Client) Try(ctx context.Context, name string, q Question) (Reply, error) {
	return c.ask(ctx, inferPath(name), q)
}

func (c *Client) ask(ctx context.Context, path string, q Question) (Reply, error) {
	ctx, send := retry.Impatient(ctx), c.chat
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
