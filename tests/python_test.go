//go:build python

package tests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// pythonExample makes a stack for the Python example. The function that it returns deploys the example as an inline
// program, with the SDK that make python-programs installed.
func pythonExample(e engine) (up func(servedModel string) (outputs map[string]any, err error)) {
	// The Automation API finds the CLI on the PATH. The sandbox ignores the plugin that is in the same folder.
	e.Env["PATH"] = e.Bin + string(os.PathListSeparator) + os.Getenv("PATH")
	require.NoError(e.t, e.Write("Pulumi.yaml", "name: llm-target\nruntime: python\n"))
	e.Pulumi("stack", "init", "dev")
	e.Pulumi("config", "set", "gatewayUrl", e.Mcpd.Gateway.URL)

	return func(servedModel string) (outputs map[string]any, err error) {
		e.Pulumi("config", "set", "servedModel", servedModel)
		cmd := e.Command(e.t.Context(), "env", filepath.Join(e.Root, "dist", "venv", "bin", "python"),
			filepath.Join(e.Root, "tests", "python", "up.py"), filepath.Join(e.Root, "examples", "llm-target-py", "__main__.py"))
		var stderr bytes.Buffer
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("%w\n%s", err, &stderr)
		}
		require.NoError(e.t, json.Unmarshal(out, &outputs), string(out))
		return outputs, nil
	}
}

func TestPythonDeployThenSwap(t *testing.T) {
	e := newEngine(t)
	up := pythonExample(e)
	const gatewayKey = "sk-of-the-python-stack"
	e.Pulumi("config", "set", "--secret", "gatewayKey", gatewayKey)
	deploys := func(fastModel, heavyModel string) {
		t.Helper()
		outputs, err := up(fastModel)
		require.NoError(t, err)
		assert.Equal(t, map[string]string{fast: fastModel, heavy: heavyModel}, e.Mcpd.Models())
		assert.Equal(t, map[string]any{
			"fastModel": fastModel, "heavyModel": heavyModel, "heavyContext": 30_000.0,
			"fastCan": map[string]any{"chat": true, "tools": true, "json": true, "context": 8500.0, "instant": true},
		}, outputs)
	}
	deploys(oldFast, oldHeavy)
	assert.Equal(t, e.Mcpd.Gateway.URL, e.Mcpd.Row(fast).URL)
	assert.NotContains(t, e.State(), gatewayKey)

	e.Mcpd.ClearLog()
	e.Mcpd.Gateway.Set(newFast, mcpdtest.Model{Flaws: []mcpdtest.Flaw{mcpdtest.RefusesTools}})
	_, err := up(newFast)
	require.ErrorContains(t, err, "lacks tools, which the row had before")
	assert.Empty(t, e.RealWrites())

	e.Mcpd.Gateway.Set(newFast, mcpdtest.Model{})
	done := e.NoCallFails()
	deploys(newFast, newHeavy)
	done()
}

// Without the example's needs, this model would pass: the default check uses a prompt of 8,500 tokens.
func TestPythonNeedsRefuseAFirstDeploy(t *testing.T) {
	e := newEngine(t)
	e.Mcpd.Gateway.Set(oldHeavy, mcpdtest.Model{Context: 16_384})
	_, err := pythonExample(e)(oldFast)
	require.ErrorContains(t, err, "maximum context length is 16384 tokens")
	assert.Empty(t, e.Mcpd.Rows())
}
