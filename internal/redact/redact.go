// Package redact keeps the secrets of one call out of the text that the call produces.
package redact

import (
	"context"
	"encoding/json"
	"math"
	"net/url"
	"regexp"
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

// A backend can echo a key that mcpd holds and that we never see, so text that looks like a key goes too.
var keyLike = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:bearer\s+|(?:api[ _-]?key(?: provided)?|token)["']?\s*[=:]\s*["']?)([\w.~+/=*-]{8,})` +
		`|\b((?:sk-|mcpctl_pat_)[\w*-]{4,})`)
})

var words = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w+/=*~-]+(?:\.[\w+/=*~-]+)*`) })

// Keys masks each word that could be a key. It is for the refusal of a key that we never saw, which can quote it
// in any wording, so only what reads as prose is kept.
func Keys(text string) string {
	return words().ReplaceAllStringFunc(text, func(word string) string {
		if len(word) >= 16 || len(word) >= 6 && strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }) {
			return Mask
		}
		return word
	})
}

type set struct {
	mu    sync.Mutex
	forms map[string]struct{}
}

type key struct{}

// Scope returns a context that collects secrets. It is ctx itself if that already does.
func Scope(ctx context.Context) context.Context {
	if ctx.Value(key{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, key{}, &set{forms: map[string]struct{}{}})
}

// Add records every string inside a JSON-like value as a secret of the scope of ctx.
func Add(ctx context.Context, value any) {
	s, ok := ctx.Value(key{}).(*set)
	if !ok {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(value)
}

func (s *set) add(value any) {
	switch v := value.(type) {
	case string:
		if v = strings.TrimSpace(v); v == "" {
			return
		}
		asJSON, _ := json.Marshal(v)
		asGo := strconv.Quote(v)
		for _, form := range []string{v, string(asJSON[1 : len(asJSON)-1]), asGo[1 : len(asGo)-1], url.QueryEscape(v), url.PathEscape(v)} {
			s.forms[form] = struct{}{}
		}
		if u, err := url.Parse(v); err == nil && u.Hostname() != "" { // a failed connection names the host alone
			s.forms[u.Host], s.forms[u.Hostname()] = struct{}{}, struct{}{}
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

// Text masks the secrets of the scope of ctx, and anything that looks like a key.
func Text(ctx context.Context, text string) string {
	// Marking bytes first and masking afterwards covers secrets that overlap.
	hidden := make([]bool, len(text))
	hide := func(from, to int) {
		for i := from; i < to; i++ {
			hidden[i] = true
		}
	}
	for _, m := range keyLike().FindAllStringSubmatchIndex(text, -1) {
		hide(m[2], m[3])
		hide(m[4], m[5])
	}
	if s, ok := ctx.Value(key{}).(*set); ok {
		s.find(text, hide)
	}
	var out strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			out.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(Mask)
		}
	}
	return out.String()
}

func (s *set) find(text string, found func(from, to int)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for form := range s.forms {
		for from := 0; ; from++ {
			i := strings.Index(text[from:], form)
			if i < 0 {
				break
			}
			from += i
			if to := from + len(form); len(form) >= wordLength || !inWord(text, from-1) && !inWord(text, to) {
				found(from, to)
			}
		}
	}
}

func inWord(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_'
}

// Short masks text and then cuts it to about limit bytes. In that order, a cut cannot leave half a secret.
func Short(ctx context.Context, text string, limit int) string {
	text = Text(ctx, text)
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}
