package redact_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/redact"
)

func TestText(t *testing.T) {
	ctx := redact.Scope(t.Context())
	redact.Add(ctx, map[string]any{"a": []any{"on", "abcdefgh12", "efgh123456", ""}, "small": 400.0, "pin": 987654.0, "flag": true})
	for text, want := range map[string]string{
		"connection on: HTTP 400, true":                 "connection [secret]: HTTP 400, true",
		"xabcdefgh123456x 987654":                       "x[secret]x [secret]",
		"Received API Key = 0123456789, hash":           "Received API Key = [secret], hash",
		`{"api_key": "onlyletters"}`:                    `{"api_key": "[secret]"}`,
		"Bearer 0123456789 and sk-live-1":               "Bearer [secret] and [secret]",
		"Authorization: Bearer the-key":                 "Authorization: Bearer [secret]",
		"GET https://gw/v1?alt=json&key=abc":            "GET https://gw/v1?alt=json&key=[secret]",
		"bad header x-api-key my-own-key given":         "bad header x-api-key [secret] given",
		"x-api-key correcthorse, api-key: Tr0ub@dor&3!": "x-api-key [secret], api-key: [secret]",
		"API key is invalid: 3f9a1c77-52be":             "API key is invalid: [secret]",
		`/v1?a=b\u0026key=abc`:                          `/v1?a=b\u0026key=[secret]`,
		"dial https://me:hunter2@gw":                    "dial https://me:[secret]@gw",
		"oops 9f86d081884c7d659a2feaa0c55ad015 !":       "oops [secret] !",
		"a\n\x1b[2Jb": "a [2Jb",
	} {
		assert.Equal(t, want, redact.Text(ctx, text, 100))
	}
	for _, text := range []string{
		"add-on", "x-api-key header is required", "task-runner has no token: log in", "api key: expected one word", "`max_tokens` must be greater than `thinking.budget_tokens`",
		"Invalid model name passed in model=meta-llama/Llama-3.3-70B-Instruct",
	} {
		assert.Equal(t, text, redact.Text(ctx, text, 100))
	}
	assert.Equal(t, "ü [s…", redact.Text(ctx, "ü abcdefgh12", 5))
	assert.Equal(t, []string{redact.Mask, "connection"}, []string{redact.Value(ctx, "on"), redact.Value(ctx, "connection")})
}

func TestRefusal(t *testing.T) {
	assert.Equal(t, "Authentication Error: 401, got [secret] or '[secret]' ([secret]).",
		redact.Refusal(t.Context(), "Authentication Error: 401, got my-key or 'aB3.x9+Q==' (correcthorsebatterystaple).", 200))
	for _, text := range []string{
		"key not allowed to access model. This key can only access models=['glm-4.6-reap', 'glm-4.6-think']. Tried to access deepseek-v4-flash",
		"litellm.AuthenticationError: key_model_access_denied. Received Model Group=deepseek-v4-flash",
		"Allowed: claude-3-5@20240620, glm-4.6-reap. Fallbacks=['deepseek-v4-flash']",
		"Allowed models for it: glm-4.6-reap, qwen3:8b and org/Base-7B",
	} {
		assert.Equal(t, text, redact.Refusal(t.Context(), text, 200))
	}
}

func TestAnyEncodingOfASecretIsMasked(t *testing.T) {
	letters := []rune(`ab"\/<&% +ü` + "\n\t")
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		var inner strings.Builder
		for range 8 {
			inner.WriteRune(letters[r.IntN(len(letters))])
		}
		secret := "Q" + inner.String() + "Q"
		ctx := redact.Scope(t.Context())
		redact.Add(ctx, secret)
		asJSON, err := json.Marshal(secret)
		require.NoError(t, err)
		text := fmt.Sprintf("%s %q %s %s", secret, secret, asJSON, url.QueryEscape(secret))
		require.Equal(t, `[secret] "[secret]" "[secret]" [secret]`, redact.Text(ctx, text, 600), "seed %d", seed)
	}
}
