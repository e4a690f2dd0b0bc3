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

	"github.com/mcpctl/pulumi-mcpctl/internal/redact"
)

func TestText(t *testing.T) {
	ctx := redact.Scope(t.Context())
	redact.Add(ctx, map[string]any{"a": []any{"on", "abcdefgh12", "efgh123456", ""}, "small": 400.0, "pin": 987654.0, "flag": true})
	for text, want := range map[string]string{
		"connection on: HTTP 400, true":       "connection [secret]: HTTP 400, true",
		"add-on":                              "add-on",
		"xabcdefgh123456x 987654":             "x[secret]x [secret]",
		"Received API Key = 0123456789, hash": "Received API Key = [secret], hash",
		`{"api_key": "0123456789"}`:           `{"api_key": "[secret]"}`,
		"Bearer 0123456789 and sk-live-1":     "Bearer [secret] and [secret]",
		"task-runner has no token: log in":    "task-runner has no token: log in",
	} {
		assert.Equal(t, want, redact.Text(ctx, text))
	}
	assert.Equal(t, "ü [s…", redact.Short(ctx, "ü abcdefgh12", 5))
}

func TestKeys(t *testing.T) {
	assert.Equal(t, "Authentication Error: 401, got [secret] or '[secret]' ([secret]).",
		redact.Keys("Authentication Error: 401, got my-key or 'aB3.x9+Q==' (correcthorsebatterystaple)."))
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
		require.Equal(t, `[secret] "[secret]" "[secret]" [secret]`, redact.Text(ctx, text), "seed %d", seed)
	}
}
