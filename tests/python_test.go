//go:build python

package tests

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The SDK is installed as docs/install.md says. Pulumi's Python library is on neither conda-forge nor Debian, so the
// SDK and the example are only compiled.
func TestPythonSDKInstalls(t *testing.T) {
	e := newEngine(t)
	python := filepath.Join(e.Root, ".conda", "tools", "bin", "python")
	require.NoError(t, os.CopyFS(filepath.Join(e.Project, "sdk"), os.DirFS(filepath.Join(e.Root, "sdk", "python"))))
	require.NoError(t, os.CopyFS(filepath.Join(e.Project, "example"), os.DirFS(filepath.Join(e.Root, "examples", "llm-target-py"))))
	e.Run(python, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--target", "site", "./sdk")
	e.Run(python, "-m", "compileall", "-q", "site", "example")
	assert.FileExists(t, filepath.Join(e.Project, "site", "pulumi_mcpctl", "pulumi-plugin.json"))
}
