// Package redact keeps secrets out of the text that goes into a message. It is for values and for what others wrote,
// never for our own words. Like all of plumbing, it is public only because the modules of this repository share it,
// and it may change in any release.
package redact

import (
	"context"
	"encoding/json"
	"math"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Mask stands in for a secret.
const Mask = "[secret]"

// A secret shorter than this is masked only as a whole word, or "on" would eat into "connection".
const wordLength = 8

// secrets holds each known secret of one call, in every form that it can be quoted in.
type secrets struct {
	mu    sync.Mutex
	forms map[string]bool
}

type scopeKey struct{}

// Scope returns a context that collects secrets. It is ctx itself if that already does.
func Scope(ctx context.Context) context.Context {
	if ctx.Value(scopeKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, scopeKey{}, &secrets{forms: map[string]bool{}})
}

func inScope(ctx context.Context, use func(*secrets)) {
	if s, ok := ctx.Value(scopeKey{}).(*secrets); ok {
		s.mu.Lock()
		defer s.mu.Unlock()
		use(s)
	}
}

// Add records every string inside a JSON-like value as a secret of the scope of ctx.
func Add(ctx context.Context, value any) { inScope(ctx, func(s *secrets) { s.add(value) }) }

func (s *secrets) add(value any) {
	switch v := value.(type) {
	case string:
		if v = strings.TrimSpace(v); v == "" {
			return
		}
		asJSON, _ := json.Marshal(v)
		asGo := strconv.Quote(v)
		for _, form := range []string{v, string(asJSON[1 : len(asJSON)-1]), asGo[1 : len(asGo)-1], url.QueryEscape(v), url.PathEscape(v)} {
			s.forms[form] = true
		}
		if u, err := url.Parse(v); err == nil && u.Hostname() != "" { // a failed connection names the host alone
			s.forms[u.Host], s.forms[u.Hostname()] = true, true
		}
	case float64:
		if math.Abs(v) >= 1000 { // smaller numbers would mask HTTP statuses
			s.add(strconv.FormatFloat(v, 'f', -1, 64))
		}
	case []any:
		for _, item := range v {
			s.add(item)
		}
	case map[string]any:
		for _, item := range v {
			s.add(item)
		}
	}
}

// Value returns the value, or Mask if it is a known secret.
func Value(ctx context.Context, value string) string {
	inScope(ctx, func(s *secrets) {
		if s.forms[value] {
			value = Mask
		}
	})
	return value
}

// Text makes text that we did not write fit to print: one line of about limit bytes at most, with the known secrets
// and whatever looks like a key masked. It masks before it cuts, so that a cut cannot leave half a secret.
func Text(ctx context.Context, text string, limit int) string {
	return mask(ctx, text, limit, likelyKeys)
}

// Refusal is Text for the refusal of a key that we never saw. That can quote the key in any wording, so only
// prose and the names of models are kept.
func Refusal(ctx context.Context, text string, limit int) string {
	return mask(ctx, text, limit, likelyKeys, possibleKeys)
}

// span is the bytes of a text from one index up to another.
type span [2]int

func mask(ctx context.Context, text string, limit int, guesses ...func(string) []span) string {
	var spans []span
	inScope(ctx, func(s *secrets) { spans = s.find(text) })
	guessed := text[:min(len(text), 64*limit)] // the rest is cut off in any case
	for _, guess := range guesses {
		spans = append(spans, guess(guessed)...)
	}
	// Marking bytes first and masking afterwards covers secrets that overlap.
	hidden := make([]bool, len(text))
	for _, s := range spans {
		for i := s[0]; i < s[1]; i++ {
			hidden[i] = true
		}
	}
	var out strings.Builder
	for i := range len(guessed) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(Mask)
		}
	}
	words := strings.FieldsFunc(strings.ToValidUTF8(out.String(), "?"), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return Cut(strings.Join(words, " "), limit)
}

func (s *secrets) find(text string) (spans []span) {
	for form := range s.forms {
		for from := 0; ; from++ {
			i := strings.Index(text[from:], form)
			if i < 0 {
				break
			}
			from += i
			if to := from + len(form); len(form) >= wordLength || !inWord(text, from-1) && !inWord(text, to) {
				spans = append(spans, span{from, to})
			}
		}
	}
	return spans
}

func inWord(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_'
}

// Cut ends a text that is longer than limit bytes with "…", between two characters.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}
