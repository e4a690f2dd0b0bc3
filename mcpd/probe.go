package mcpd

import (
	"context"
	"crypto/rand"
	"strings"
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
	err := keepTrying(ctx, again, func() (err error) {
		answeredBy, err = c.Impatient().probe(ctx, inferPath(name), "")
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

// probe runs the smallest real inference. A thinking model spends its one token on thought and returns no text,
// which still shows that it is live.
func (c *Client) probe(ctx context.Context, path, model string) (answeredBy string, _ error) {
	chat := struct {
		Chat
		Model string `json:"model,omitempty"`
		// DisableFallbacks stops LiteLLM from having another model answer for a dead one.
		DisableFallbacks bool `json:"disable_fallbacks,omitempty"`
	}{Prompt("Reply with one word. " + rand.Text()[:12]), model, true} // a new prompt each time, which no cache holds
	chat.MaxTokens = 1
	got, err := c.chat(ctx, path, chat)
	if message := strings.ToLower(Details(err).Message); KindOf(err) == BadRequest || strings.Contains(message, cannotParse) {
		// No limit on tokens suits every backend, and a strict one refuses a key that it does not know. LiteLLM
		// knows that key, and passes it to no backend.
		chat.MaxTokens, chat.DisableFallbacks = 0, strings.Contains(message, "litellm") && !strings.Contains(message, "disable_fallbacks")
		got, err = c.chat(ctx, path, chat)
	}
	return got.model, err
}
