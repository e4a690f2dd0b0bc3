//go:build install

package tests

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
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

func TestInstallWithPackageAdd(t *testing.T) {
	e := newEngine(t)
	e.llm("llm", "servedModel: "+oldFast, "")
	out := e.Pulumi("package", "add", "mcpctl@"+version.Version) + e.Pulumi("install") + e.Up()
	assert.NotContains(t, out, "error")
	assert.FileExists(t, filepath.Join(e.Project, "sdks", "mcpctl", "mcpctl-"+version.Version+".yaml"))
	e.holds(oldFast, oldHeavy)
}

func TestInstallAPrivateCA(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is Linux's way")
	}
	e := newEngine(t)
	secure := httptest.NewTLSServer(e.Mcpd)
	defer secure.Close()
	e.Env["MCPD_URL"] = secure.URL
	e.llm("llm", "servedModel: "+oldFast, "")
	assert.Contains(t, e.UpFails(), "certificate signed by unknown authority")

	require.NoError(t, e.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))))
	e.Env["SSL_CERT_FILE"] = filepath.Join(e.Project, "ca.pem")
	e.Up()
	e.Run("mcpctl-tiers", "check")
}

const modulePath = "github.com/mcpctl/pulumi-mcpctl/"

// outsideModule is a user's Go module. It returns a function that runs go in it.
func outsideModule(t *testing.T, goMod string) (dir string, goIn func(args ...string) string) {
	dir = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/theirs\n\n"+goMod), 0o600))
	return dir, func(args ...string) string { return inDir(t, dir, nil, "go", args...) }
}

func TestInstallTheResolverChangesNoVersionOfAService(t *testing.T) {
	e := newEngine(t)
	dir, goIn := outsideModule(t, `go 1.25.0

require (
	go.opentelemetry.io/otel v1.16.0
	google.golang.org/grpc v1.56.3
)
`)
	versions := func() []string {
		goIn("mod", "tidy")
		goIn("list", "-m", "all") // the first may print what it downloads
		return strings.Split(goIn("list", "-m", "-f", "{{.Path}} {{.Version}} {{if .Main}}go {{.GoVersion}}{{end}}", "all"), "\n")
	}
	const old = `package main; import (_ "go.opentelemetry.io/otel"; _ "google.golang.org/grpc")`
	require.NoError(t, os.WriteFile(filepath.Join(dir, "old.go"), []byte(old), 0o600))
	before := versions()

	inDir(t, filepath.Join(e.Root, "examples", "gate"), nil, "cp", "main.go", "gate.go", dir)
	for _, module := range []string{"mcpd", "resolver"} { // as docs/install.md says
		goIn("mod", "edit", "-replace", modulePath+module+"="+filepath.Join(e.Root, module))
	}
	after := versions()
	assert.Subset(t, after, before)
	assert.Contains(t, after, "example.com/theirs  go 1.25.0")
	assert.Len(t, after, len(before)+3, "mcpd, resolver and backoff")
	goIn("build", "-o", "service", ".")
	assert.Contains(t, inDir(t, dir, nil, filepath.Join(dir, "service"), "-help"), "-listen")
}

func TestInstallTheSDKBringsNoProviderFramework(t *testing.T) {
	e := newEngine(t)
	dir, goIn := outsideModule(t, "go 1.26.6\n")
	inDir(t, dir, nil, "cp", filepath.Join(e.Root, "examples", "llm-target", "main.go"), ".")
	goIn("mod", "edit", "-replace", modulePath+"sdk="+filepath.Join(e.Root, "sdk"))
	goIn("mod", "tidy")
	goIn("build", "-o", "stack", ".")
	modules := goIn("mod", "graph")
	assert.Contains(t, modules, "pulumi/pulumi/sdk/v3")
	assert.NotContains(t, modules, "pulumi-go-provider")
	assert.NotContains(t, modules, "pulumi/pulumi/pkg")
}

// No container engine is at hand, so this does what the Containerfile's first stage does.
func TestInstallTheContainerfileCopiesAllThatItBuildsFrom(t *testing.T) {
	e, src := newEngine(t), t.TempDir()
	text, err := os.ReadFile(filepath.Join(e.Root, "deploy", "Containerfile"))
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		switch words := strings.Fields(line); {
		case strings.HasPrefix(line, "COPY ") && !strings.HasPrefix(words[1], "--"):
			inDir(t, e.Root, nil, "cp", append(append([]string{"-R", "--parents"}, words[1:len(words)-1]...), src)...)
		case strings.HasPrefix(line, "RUN "):
			inDir(t, src, nil, "sh", "-c", strings.TrimPrefix(line, "RUN "))
		}
	}
	assert.Contains(t, inDir(t, src, nil, "./mcpctl-tiers", "--version"), version.Version)
}
