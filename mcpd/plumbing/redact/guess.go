package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A backend can quote a key that mcpd holds and that we never see. This file guesses where.

const (
	keyText   = `([\w+/=*~%-]+(?:\.[\w+/=*~%-]+)*)`
	quotes    = "\\\\\"'`"
	modelName = `[\w./:*@-]+`
)

var patterns = sync.OnceValue(func() (p struct{ certain, labelled, word, random, readable *regexp.Regexp }) {
	p.certain = regexp.MustCompile(`(?i)(?:[?&]|\\u0026)(?:\w*[_-])?(?:key|apikey|token|secret|sig)=([^&\s"']+)` +
		`|\b(?:x-[\w-]*api-?key|api-key)[\s=:` + quotes + `]+([^\s,;` + quotes + `]{6,})` +
		`|://[^/\s:@]+:([^/\s@]+)@` +
		`|\b((?:sk-|sk_|gsk_|hf_|xai-|nvapi-|AIza|mcpctl_pat_)[\w*-]{4,})`)
	p.labelled = regexp.MustCompile(`(?i)(?:\b|_|api)(?:key|token|secret|password|bearer|basic|authorization|credentials?)` +
		`(?: (?:provided|is|was|value|invalid|incorrect|expired|bearer|basic))*([\s=:(\[` + quotes + `]+)(?:(?:bearer|basic) )?` + keyText)
	p.word = regexp.MustCompile(keyText)
	p.random = regexp.MustCompile(`[A-Za-z0-9]{24,}`)
	// Models by name or in a list, and the names of errors.
	p.readable = regexp.MustCompile(`(?i)\b(?:(?:models|fallbacks)\b[a-z ]{0,40}[=:\[]|allowed:|model(?:s|[ _]group| name)?|access(?: models)?|only use)[\s=:\[` + quotes + `]+` +
		modelName + `(?:[` + quotes + `]*(?:,| and| or) *[` + quotes + `]*` + modelName + `)*` +
		`|\b[a-z][a-z_.]*(?:error|exception|_denied|fallbacks=none)\b`)
	return p
})

// afterAHeader lists words that follow a header's name in prose, as in "x-api-key header is required".
var afterAHeader = []string{"header", "provided", "missing", "required", "invalid"}

func notLetter(r rune) bool { return !unicode.IsLetter(r) }

// notProse reports whether a word is too long or too mixed to be plain language.
func notProse(word string) bool {
	return len(word) >= 16 || len(word) >= 6 && strings.ContainsFunc(word, notLetter)
}

// likelyKeys finds what has the look of a key, or follows a word such as "key".
func likelyKeys(text string) (spans []span) {
	p := patterns()
	for _, m := range p.certain.FindAllStringSubmatchIndex(text, -1) {
		for group := 2; group < len(m); group += 2 {
			if word := text[max(m[group], 0):max(m[group+1], 0)]; !slices.Contains(afterAHeader, strings.ToLower(strings.TrimRight(word, "."))) {
				spans = append(spans, span{m[group], m[group+1]})
			}
		}
	}
	for _, m := range p.labelled.FindAllStringSubmatchIndex(text, -1) {
		between, word := text[m[2]:m[3]], text[m[4]:m[5]]
		if notProse(word) || len(word) >= wordLength && strings.ContainsAny(between, "="+quotes) {
			spans = append(spans, span{m[4], m[5]})
		}
	}
	for _, m := range p.random.FindAllStringIndex(text, -1) {
		if strings.ContainsFunc(text[m[0]:m[1]], unicode.IsDigit) {
			spans = append(spans, span(m))
		}
	}
	return spans
}

// possibleKeys finds every word that is not prose, a model's name or an error's.
func possibleKeys(text string) (spans []span) {
	readable := patterns().readable.FindAllStringIndex(text, -1)
	for _, m := range patterns().word.FindAllStringIndex(text, -1) {
		kept := slices.ContainsFunc(readable, func(r []int) bool { return r[0] <= m[0] && m[1] <= r[1] })
		if !kept && notProse(text[m[0]:m[1]]) {
			spans = append(spans, span(m))
		}
	}
	return spans
}
