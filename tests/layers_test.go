package tests

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func goList(t *testing.T, args ...string) string {
	out, err := exec.Command("go", append([]string{"-C", "..", "list"}, args...)...).Output()
	require.NoError(t, err)
	return string(out)
}

// The modules mcpd, resolver and sdk cannot import upwards at all.
func TestImportsBetweenTopLevelFoldersGoOneWay(t *testing.T) {
	layers := []string{"", "examples", "tests", "dev", "cmd", "provider", "internal", "resolver", "mcpd", "sdk"}
	layer := func(path string) int {
		rest, ours := strings.CutPrefix(path+"/", "github.com/mcpctl/pulumi-mcpctl/")
		if folder, _, _ := strings.Cut(rest, "/"); ours {
			require.Contains(t, layers, folder)
			return slices.Index(layers, folder)
		}
		return len(layers)
	}
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}} {{join .TestImports " "}} {{join .XTestImports " "}}`, "./...")) {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			assert.LessOrEqual(t, layer(paths[0]), layer(imported), "%s imports %s", paths[0], imported)
		}
	}
}

func TestPulumiStopsAtTheProvider(t *testing.T) {
	linked := goList(t, "-deps", "./cmd/mcpctl-tiers", "./provider/internal/...")
	assert.Contains(t, linked, "net/http")
	assert.NotContains(t, linked, "github.com/pulumi/")
	assert.NotContains(t, linked, "google.golang.org/grpc")
}

// pulumi install asks Go's language host what a plugin in source form needs, and would try to download this very plugin.
func TestThePluginsModuleDoesNotRequireItsSDK(t *testing.T) {
	goMod, err := os.ReadFile("../go.mod")
	require.NoError(t, err)
	assert.NotContains(t, string(goMod), "pulumi-mcpctl/sdk")
}
