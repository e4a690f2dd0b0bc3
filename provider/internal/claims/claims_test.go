package claims

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var row = Name("http://mcpd", "vllm-current")

// plugin returns the book of a plugin that the engine at this address has started.
func plugin(engine string) *Book {
	b := &Book{}
	b.PhaseDir, b.RunDir = Dirs([]string{"--logflow", engine})
	return b
}

func claimed(b *Book) string { claim, _ := b.On(Unseen, row); return claim.URN }

func TestTheFirstResourceKeepsAName(t *testing.T) {
	var b Book
	assert.Equal(t, "a", b.Add(row, Claim{URN: "a"}).URN)
	assert.Equal(t, "a", b.Add(row, Claim{URN: "b"}).URN)
	assert.True(t, b.Add(row, Claim{URN: "a", Adopts: true}).Adopts, "it may change its own claim")
	assert.Equal(t, "b", b.Add(Name("http://other", "vllm-current"), Claim{URN: "b"}).URN)
	assert.NoError(t, b.Shared())
}

func TestPluginsWithDifferentParentsShareByTheEnginesAddress(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	first, second, stranger := plugin("127.0.0.1:1"), plugin("127.0.0.1:1"), plugin("127.0.0.1:2")
	second.RunDir, stranger.RunDir = second.RunDir+"-b", stranger.RunDir+"-c"
	first.Add(row, Claim{URN: "a"})
	assert.Equal(t, []string{"a", ""}, []string{claimed(second), claimed(stranger)})
}

func TestOnlyAPreviewsClaimOutlivesItsPlugin(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	preview, update := plugin("127.0.0.1:1"), plugin("127.0.0.1:2")
	preview.Add(Unseen, Claim{URN: "gone"})
	preview.Add(row, Claim{URN: "a", Preview: true})
	preview.Close()
	assert.Equal(t, "a", claimed(update))

	update.Add(row, Claim{URN: "a"})
	require.NoError(t, update.Shared())
	update.Close()
	left, err := os.ReadDir(os.TempDir())
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAFolderThatCannotBeWrittenFailsOnlyWhoeverAsks(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(os.DevNull, "tmp"))
	b := plugin("127.0.0.1:1")
	b.Add(row, Claim{URN: "a"})
	assert.Equal(t, "a", claimed(b))
	assert.ErrorContains(t, b.Shared(), "cannot share")
}
