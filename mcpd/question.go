package mcpd

import (
	"crypto/rand"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Question is a chat request that tests a row. See [Client.Try].
type Question struct {
	// Chat is the request in OpenAI's shape, without a limit on tokens.
	Chat map[string]any
	// MaxTokens limits the answer. Every request carries a limit, so that no test can run on for long.
	MaxTokens int
	// Form is the Form of the row's last Reply, if there was one.
	Form Form

	ping bool
}

// Ping returns the smallest real inference. Its prompt is new each time, so that no cache can answer it.
// A thinking model spends its one token on thought and returns no text, which still shows that it is live.
func Ping() Question {
	return Question{Chat: map[string]any{"messages": Prompt("Reply with one word. " + rand.Text()[:12]).Messages}, MaxTokens: 1, ping: true}
}

// Form records the parameters that a backend has refused, so that later requests to it are sent the way that worked.
// The zero Form suits most backends.
type Form struct {
	allowFallbacks bool // it does not know disable_fallbacks
	newLimitKey    bool // it wants max_completion_tokens in place of max_tokens
	least, most    int  // the bounds that it puts on the limit, or 0
}

func (q Question) limit() int {
	if q.Form.most > 0 {
		return max(min(q.MaxTokens, q.Form.most), q.Form.least)
	}
	return max(q.MaxTokens, q.Form.least, 1)
}

func (q Question) body() map[string]any {
	body := maps.Clone(q.Chat)
	if q.Form.newLimitKey {
		body["max_completion_tokens"] = q.limit()
	} else {
		body["max_tokens"] = q.limit()
	}
	if !q.Form.allowFallbacks {
		body["disable_fallbacks"] = true // or LiteLLM has another model answer for a dead one
	}
	return body
}

// largerLimits are tried in turn on a backend that finds the limit too small. Anthropic wants more than the model's
// budget for thinking, and does not say what that is.
var largerLimits = []int{1024, 8192, 32_000, 64_000}

// smallLimit is for a backend that finds the limit too large.
const smallLimit = 256

var limitWords = sync.OnceValue(func() (p struct{ named, unknown, small, large *regexp.Regexp }) {
	p.named = regexp.MustCompile(`max_?(completion_?|output_?)?tokens|in the completion`)
	p.unknown = regexp.MustCompile(`unsupported|not support|unrecognized|unknown|unexpected|not permitted|not allowed|deprecated|instead`)
	p.small = regexp.MustCompile(`budget_tokens|greater than|at least|minimum|>=|higher|too (small|low)`)
	p.large = regexp.MustCompile(`too (large|high|big)|less than|at most|maximum|exceed|<=`)
	return p
})

// amended returns the form with the one parameter changed that err refuses. It is the same form if there is none to change.
func (q Question) amended(err error) Form {
	form, words, message := q.Form, limitWords(), strings.ToLower(Details(err).Message)
	larger := slices.IndexFunc(largerLimits, func(limit int) bool { return limit > q.limit() })
	switch {
	case strings.Contains(message, cannotParse) && larger == 0:
		form.least = largerLimits[0]
	case KindOf(err) != BadRequest:
	case strings.Contains(message, "disable_fallbacks") && !form.allowFallbacks:
		form.allowFallbacks = true
	case !words.named.MatchString(message):
		// A strict backend may not name the key that it refuses. In a ping, only one key is not OpenAI's. LiteLLM knows that key.
		form.allowFallbacks = form.allowFallbacks || q.ping && !strings.Contains(message, "litellm")
	case strings.Contains(message, "got -"): // vLLM has taken a long prompt off the limit, so the prompt is at fault
	case words.small.MatchString(message) && !words.large.MatchString(message) && larger >= 0 && form.most == 0:
		form.least = largerLimits[larger]
	case words.large.MatchString(message):
		if q.limit() > smallLimit && form.least == 0 {
			form.most = smallLimit
		}
	case words.unknown.MatchString(message) || strings.Contains(message, "max_completion_tokens"):
		form.newLimitKey = true
	}
	return form
}
