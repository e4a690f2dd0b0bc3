//go:build install

package tests

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/internal/version"
)

// inDir runs a program with the user's own Go caches.
func inDir(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s %v\n%s", program, args, out)
	return string(out)
}

// This takes what is committed, as a user would.
func TestInstallFromAClone(t *testing.T) {
	e, clone, goBin := newEngine(t), t.TempDir(), t.TempDir()
	swaps := func() {
		t.Helper()
		for _, models := range [][2]string{{oldFast, oldHeavy}, {newFast, newHeavy}} {
			e.llm("llm", "servedModel: "+models[0], "")
			assert.NotContains(t, e.Up(), "warning")
			e.holds(models[0], models[1])
		}
	}
	inDir(t, clone, nil, "git", "clone", "--quiet", "file://"+e.Root, ".")

	require.NoError(t, os.RemoveAll(e.PluginDir()))
	inDir(t, clone, []string{"GOBIN=" + goBin, "PULUMI_HOME=" + e.Env["PULUMI_HOME"], "PULUMI_SKIP_UPDATE_CHECK=true"},
		"make", "install", "PULUMI="+filepath.Join(e.Bin, "pulumi"))
	swaps()
	assert.Contains(t, e.Run("env", filepath.Join(goBin, "mcpctl-tiers"), "check"), newHeavy)

	name := fmt.Sprintf("pulumi-resource-mcpctl-v%s-%s-%s.tar.gz", version.Version, runtime.GOOS, runtime.GOARCH)
	archive, err := os.ReadFile(filepath.Join(clone, "dist", name))
	require.NoError(t, err)
	sums, err := os.ReadFile(filepath.Join(clone, "dist", "checksums.txt"))
	require.NoError(t, err)
	assert.Contains(t, string(sums), fmt.Sprintf("%x  %s\n", sha256.Sum256(archive), name))
	require.NoError(t, os.RemoveAll(e.PluginDir()))
	require.NoError(t, e.Write(name, string(archive)))
	e.Pulumi("plugin", "install", "resource", "mcpctl", version.Version, "--file", name)
	swaps()

	// What Pulumi compiles for PulumiPlugin.yaml: the top folder.
	require.NoError(t, os.RemoveAll(e.PluginDir()))
	inDir(t, clone, nil, "go", "build", "-trimpath", "-o", filepath.Join(e.PluginDir(), "pulumi-resource-mcpctl"), ".")
	swaps()
}

func TestInstallIntoASeparateGoModule(t *testing.T) {
	e, module := newEngine(t), t.TempDir()
	for name, example := range map[string][]string{"llm-target": {"main.go"}, "gate": {"main.go", "gate.go"}} {
		require.NoError(t, os.Mkdir(filepath.Join(module, name), 0o700))
		for _, file := range example {
			inDir(t, module, nil, "cp", filepath.Join(e.Root, "examples", name, file), name)
		}
	}
	inDir(t, module, nil, "go", "mod", "init", "example.com/kubernetes-deployment")
	inDir(t, module, nil, "go", "mod", "edit", "-replace", "github.com/mcpctl/pulumi-mcpctl="+e.Root)
	inDir(t, module, nil, "go", "mod", "tidy")
	inDir(t, module, nil, "go", "build", "-o", "bin/", "./...")
	assert.FileExists(t, filepath.Join(module, "bin", "llm-target"))
	assert.Contains(t, inDir(t, module, nil, filepath.Join(module, "bin", "gate"), "-help"), "-listen")
}
