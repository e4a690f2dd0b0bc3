package main

import (
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	checkout := os.DirFS("../..")
	want, err := generate(t.Context(), checkout)
	require.NoError(t, err)
	for path, content := range want {
		committed, err := fs.ReadFile(checkout, path)
		require.NoError(t, err, "run make generate")
		assert.Equal(t, string(content), string(committed), "%s is stale: run make generate", path)
	}
	require.NoError(t, fs.WalkDir(checkout, "sdk", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "__pycache__" {
			return fs.SkipDir
		}
		if _, ok := want[path]; err == nil && !entry.IsDir() && !ok && path != "sdk/go.mod" && path != "sdk/go.sum" {
			t.Errorf("%s is not generated any more: run make generate", path)
		}
		return err
	}))
}
