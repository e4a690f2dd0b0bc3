package tests

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestNoSecretReachesOutputLogsOrState(t *testing.T) {
	e := newEngine(t)
	secrets := []string{"hush-v1", "hush-v2", "plain-extra", "marked-extra", "the-gateway-key", "HUSH_KEY", e.Mcpd.Token}
	e.Mcpd.Gateway.Serve("hush-v1-flash", "hush-v1-think", "hush-v2-flash", "hush-v2-think")
	e.Mcpd.SetSecret("litellm-key", "HUSH_KEY", "x")
	program := func(served, gateway string) {
		e.llm("llm", fmt.Sprintf(`servedModel: {"fn::secret": %s}, gateway: {url: "%s", apiKey: the-gateway-key},
      type: openai, apiKeyRef: {name: litellm-key, key: {"fn::secret": HUSH_KEY}},
      fast: {extraConfig: {a: plain-extra, b: {c: {"fn::secret": marked-extra}, d: 1, e: 2}}}`, served, gateway), "")
	}
	verbose := []string{"--debug", "--diff"}

	program("hush-v1-flash", "no address")
	out := e.UpFails(verbose...)
	program("hush-v1-flash", e.Mcpd.Gateway.URL)
	out += e.Pulumi(append([]string{"up", "--yes"}, verbose...)...)
	assert.Contains(t, out, `"operation":"Create"`, "the log line")

	program("hush-v2-flash", e.Mcpd.Gateway.URL)
	e.Mcpd.Inject(mcpdtest.Fault{Op: mcpdtest.Update, Skip: 1, Status: 400, Body: strings.Join(secrets, " ")})
	out += e.UpFails(verbose...)
	assert.Contains(t, out, "This run changed some rows")
	e.Mcpd.Heal()
	out += e.Pulumi(append([]string{"refresh", "--yes"}, verbose...)...)
	out += e.Up(verbose...)
	e.settled()

	// The backend keeps every earlier state too, the partial one among them.
	require.NoError(t, filepath.WalkDir(strings.TrimPrefix(e.Env["PULUMI_BACKEND_URL"], "file://"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var text []byte
			text, err = os.ReadFile(path)
			out += string(text)
		}
		return err
	}))
	for line := range strings.Lines(out) {
		for _, secret := range secrets {
			assert.NotContains(t, line, secret)
		}
	}
}
