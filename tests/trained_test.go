//go:build live && unix

package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/tests/enginetest"
)

// quantised returns a model with 8-bit weights, which conda-forge's llama.cpp runs several times faster than bfloat16.
func quantised(t *testing.T, model []byte) []byte {
	path := filepath.Join(t.TempDir(), "quantised.gguf")
	out, err := exec.Command(conda(t, "tools", "llama-quantize"), tempFile(t, model), path, "Q8_0").CombinedOutput()
	require.NoError(t, err, "%s", out)
	model, err = os.ReadFile(path)
	require.NoError(t, err)
	return model
}

// The model samples its answers, so this shows whether the prompts are clear enough for a good model never to be refused.
func TestTrainedModelIsNeverRefusedWhenSwappedOntoItself(t *testing.T) {
	const swaps = 30
	families := []string{"one", "other"}
	h := newHomelab(t, families...)
	// With one slot, the server reads the long prompt once, and then has it in its cache.
	llama := llamaWith(t, quantised(t, granite(t)), "--parallel", "1", "--ctx-size", "4096", "--threads", fmt.Sprint(max(runtime.NumCPU()/2, 1)))
	for _, family := range families {
		h.backends[family].open(llama)
	}
	// A CPU takes minutes to read the default 8,500 tokens. A shorter prompt also shows that each word is a token.
	const settings = "verifyTimeout: 30m, fast: {needs: {context: 1000}}, heavy: {needs: {context: 1000}}"
	all := canDoAll()
	all["context"] = 1000.0
	h.program(families[0], settings)
	h.Up()
	require.Equal(t, []any{all, all}, []any{h.can("fast"), h.can("heavy")}, "only an ability that it has can be lost")

	refusals := 0
	for i := range swaps {
		h.Mcpd.ClearLog()
		h.program(families[(i-refusals+1)%2], settings)
		out, err := h.Command(t.Context(), "pulumi", enginetest.UpArgs()...).CombinedOutput()
		if err != nil {
			refusals++
			t.Logf("%s", out)
			continue
		}
		t.Logf("swap %d passed in %d inferences", i+1, len(h.Mcpd.Requests(mcpdtest.Infer)))
		assert.Len(t, h.RealWrites(), 2)
		assert.Equal(t, []any{all, all}, []any{h.can("fast"), h.can("heavy")}, "%s", out)
	}
	t.Logf("%d of %d swaps were refused; it can do %v", refusals, swaps, h.can("fast"))
	assert.Zero(t, refusals)
}
