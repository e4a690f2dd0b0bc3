package provider

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
	"github.com/mcpctl/pulumi-mcpctl/provider/internal/gateway"
)

// rule is what one kind of string input must be.
type rule struct {
	expected string
	clean    func(typed string) (string, error)
}

const anAddress = "an address such as http://host:port"

// rules is keyed by the check tag of a property.
var rules = map[string]rule{
	"":        {"a string", cleanWord},
	"text":    {"a string", func(s string) (string, error) { return strings.TrimSpace(s), nil }},
	"name":    {"a row's name", cleanName},
	"model":   {"a model's name", cleanModel},
	"address": {anAddress, clean.Address},
	"backend": {anAddress, orBlank(clean.Address)},
	"mcpd":    {anAddress, orBlank(clean.McpdAddress)},
	"token":   {"a string", clean.Token},
	"glob":    {"a glob such as *-flash", gateway.CleanGlob},
	"type":    {"a backend type such as openai", cleanType},
	"tier": {"fast or heavy", func(s string) (string, error) {
		tier, err := mcpd.ParseTier(s)
		return string(tier), err
	}},
	"duration": {aDuration, cleanDuration},
}

func orBlank(tidy func(string) (string, error)) func(string) (string, error) {
	return func(typed string) (string, error) {
		if strings.TrimSpace(typed) == "" {
			return "", nil
		}
		return tidy(typed)
	}
}

// cleanWord enforces no rule of mcpd's, which are not known. It stops what nobody can have meant.
func cleanWord(typed string) (string, error) {
	word := strings.TrimSpace(typed)
	if word == "" {
		return "", errors.New("expected a string that is not empty")
	}
	if strings.ContainsFunc(word, unicode.IsControl) {
		return "", fmt.Errorf("expected one line with no control character, got %q", typed)
	}
	return word, nil
}

func cleanName(typed string) (string, error) {
	name, err := cleanWord(typed)
	if strings.HasPrefix(name, mcpd.TrialPrefix) {
		return "", fmt.Errorf("expected a name that does not start with %s, which marks a trial row and is never resolved to", mcpd.TrialPrefix)
	}
	return name, err
}

func cleanModel(typed string) (string, error) {
	if strings.ContainsAny(typed, "{}") {
		return "", fmt.Errorf("expected a model's name, got %q; placeholders belong in an Llm's fast.model and heavy.model", typed)
	}
	return cleanWord(typed)
}

func cleanType(typed string) (string, error) {
	var types []string
	for _, t := range LlmType("").Values() {
		types = append(types, string(t.Value))
	}
	if t := strings.ToLower(strings.TrimSpace(typed)); slices.Contains(types, t) {
		return t, nil
	}
	return "", fmt.Errorf("expected one of %s, got %q", strings.Join(types, ", "), typed)
}

const aDuration = "a positive duration with a unit, such as 90s or 10m"

func cleanDuration(typed string) (string, error) {
	text := strings.ToLower(strings.Join(strings.Fields(typed), ""))
	if d, err := time.ParseDuration(text); err != nil || d <= 0 {
		return "", fmt.Errorf("expected %s, got %q", aDuration, typed)
	}
	return text, nil
}
