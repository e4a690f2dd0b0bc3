//go:build live && unix

package tests

import (
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLiveASwapOntoAServerThatCanDoLessIsRefused(t *testing.T) {
	ollama := startOllama(t)
	llama := func(s script, flags ...string) func(string) http.Handler {
		return func(string) http.Handler { return llamaWith(t, tinyModel(s), flags...) }
	}
	onOllama := func(template string, context int) func(string) http.Handler {
		return func(family string) http.Handler { return ollama.serving(family, tinyModel(capable), template, context) }
	}
	garbage := script{says: []string{"!!!!"}, endless: true, template: jinjaWithTools}
	thinking := script{says: append([]string{"<think>", "Hm.", "</think>"}, capable.says...), template: jinjaWithTools}
	families := map[string]struct {
		backend       func(family string) http.Handler
		lost          []string
		evidence, fix string
	}{
		"llama-no-jinja":  {llama(capable, "--no-jinja", "--chat-template", "chatml"), []string{"tools"}, "requires --jinja flag", "start llama.cpp with --jinja"},
		"llama-no-tools":  {llama(script{says: capable.says, template: jinjaWithoutTools}), []string{"tools"}, "it wrote text", "--chat-template-file"},
		"llama-short":     {llama(capable, "-c", "4096"), []string{"context"}, "exceeds the available context size", "raise llama.cpp's -c"},
		"llama-garbage":   {llama(garbage), []string{"chat", "tools"}, "repeating the same chunk = !!!!", "quantisation"},
		"llama-thinking":  {llama(thinking), []string{"instant"}, "it thought before it answered", "thinking turned off"},
		"ollama-no-tools": {onOllama(ollamaWithoutTools, tinyContext), []string{"tools"}, "does not support tools", "a template that has tools"},
		"ollama-short":    {onOllama(ollamaWithTools, 4096), []string{"context"}, "silently cut the prompt to 4096", "raise Ollama's num_ctx"},

		nativeOllama + "no-tools": {onOllama(ollamaWithoutTools, tinyContext), []string{"tools"}, "does not support tools", "a template that has tools"},
		nativeOllama + "short":    {onOllama(ollamaWithTools, 4096), []string{"context"}, "silently cut the prompt to 4096", "raise Ollama's num_ctx"},
	}
	names := slices.Sorted(maps.Keys(families))
	h := newHomelab(t, append(names, "good")...)
	h.backends["good"].open(llamaWith(t, tinyModel(capable)))
	h.program("good", "")
	h.Up()
	assert.Equal(t, canDoAll(), h.can("fast"))

	defer h.NoCallFails()()
	for _, family := range names {
		c := families[family]
		h.backends[family].open(c.backend(family))
		h.program(family, "")
		out := h.UpFails()
		t.Log(family, "lacks", lost(out, fast))
		assert.Equal(t, c.lost, lost(out, fast), out)
		assert.ElementsMatch(t, slices.DeleteFunc(c.lost, func(name string) bool { return name == "instant" }), lost(out, heavy), out)
		assert.Contains(t, out, c.evidence)
		assert.Contains(t, out, c.fix)
		h.holds("good-flash", "good-think")
	}
}

func TestLiveASwapFromLlamaCppToOllamaKeepsEveryAbility(t *testing.T) {
	const native = nativeOllama + "ollama"
	h, ollama, model := newHomelab(t, "llama", "ollama", native), startOllama(t), tinyModel(capable)
	h.backends["llama"].open(llamaWith(t, model))
	for _, family := range []string{"ollama", native} {
		h.backends[family].open(ollama.serving(family, model, ollamaWithTools, tinyContext))
	}
	h.program("llama", "")
	h.Up()

	defer h.NoCallFails()()
	// After the first swap, Ollama has the start of the long prompt in its cache. Its usage must still count all of it.
	for _, family := range []string{"ollama", "llama", "ollama", native} {
		h.program(family, "")
		assert.NotContains(t, h.Up(), "warning")
		h.holds(family+"-flash", family+"-think")
		assert.Equal(t, []any{canDoAll(), canDoAll()}, []any{h.can("fast"), h.can("heavy")}, family)
	}
}
