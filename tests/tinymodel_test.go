//go:build live

package tests

import (
	"fmt"
	"slices"
	"strings"
)

// script is all that a tiny model knows. It gives the same answer to every prompt, so it is the real server's template,
// tool parser, grammar and context limit that decide what a caller gets.
type script struct {
	// says holds the answer, as tokens that all differ.
	says []string
	// endless repeats the last token until the limit.
	endless bool
	// template is the chat template in the model's file, which llama.cpp uses and Ollama does not.
	template string
}

// Both the provider's checks and the consumers ask for this word, and offer this tool. The call is a token of its own,
// since Ollama misses one that begins inside a token.
const (
	scriptedWord = "banana"
	scriptedCall = "<tool_call>\n" + `{"name": "get_weather", "arguments": {"city": "Oslo"}}` + "\n</tool_call>"
)

var capable = script{says: []string{scriptedWord, scriptedCall}, template: jinjaWithTools}

// Each server learns how a model writes a tool call from how its template writes an earlier one.
const (
	jinjaWithTools = `{% if tools %}[tools] {{ tools | tojson }}[end]{% endif %}` +
		`{% for turn in messages %}[{{ turn.role }}]{% if turn.content %}{{ turn.content }}{% endif %}` +
		`{% if turn.tool_calls %}{% for call in turn.tool_calls %}<tool_call>` + "\n" +
		`{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}` + "\n" +
		`</tool_call>{% endfor %}{% endif %}[end]{% endfor %}{% if add_generation_prompt %}[assistant]{% endif %}`
	jinjaWithoutTools = `{% for turn in messages %}[{{ turn.role }}]{{ turn.content }}[end]{% endfor %}` +
		`{% if add_generation_prompt %}[assistant]{% endif %}`

	ollamaWithTools = `{{ if .Tools }}[tools] {{ .Tools }}[end]{{ end }}{{ range .Messages }}[{{ .Role }}]{{ .Content }}` +
		`{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}` +
		`</tool_call>{{ end }}{{ end }}[end]{{ end }}[assistant]`
	ollamaWithoutTools = `{{ range .Messages }}[{{ .Role }}]{{ .Content }}[end]{{ end }}[assistant]`
)

// tinyContext is the tiny model's own limit on tokens.
const tinyContext = 16384

// tinyModel returns a llama of one layer that follows a script.
//
// The layer's weights are zero, so the next token depends only on the last. A token's embedding is one-hot, and says how
// far the script has got: 0 for any token of a prompt. The output matrix maps that position to the token to say next.
func tinyModel(s script) []byte {
	const width, space, endOfText, firstByte = 32, "▁", 2, 3
	tokens, types := []string{"<unk>", "<s>", "</s>"}, []int32{unknownToken, controlToken, controlToken}
	for b := range 256 {
		tokens, types = append(tokens, fmt.Sprintf("<0x%02X>", b)), append(types, byteToken)
	}
	tokens = append(tokens, space, space+"a") // each word of a long prompt is one token, as it is for a trained model
	firstSaid := len(tokens)
	for _, text := range s.says {
		tokens = append(tokens, strings.ReplaceAll(text, " ", space))
	}
	types = append(types, slices.Repeat([]int32{normalToken}, len(tokens)-len(types))...)

	embedding, output := make([]float32, len(tokens)*width), make([]float32, len(tokens)*width)
	for token := range tokens {
		embedding[token*width+max(token+1-firstSaid, 0)] = 1
	}
	for position := range len(s.says) + 1 {
		// Where the script has ended, or a grammar forbids it, the model stops if it may, and else closes the JSON value.
		choices := []int{endOfText, firstByte + '"', firstByte + '}', firstByte + ':'}
		if position < len(s.says) || s.endless {
			choices = slices.Insert(choices, 0, min(firstSaid+position, len(tokens)-1))
		}
		for rank, token := range choices {
			output[token*width+position] = float32(4 * (len(choices) - rank)) // so far apart that sampling keeps to the order
		}
	}

	tensors := []tensor{floatTensor("token_embd", width, embedding), floatTensor("output", width, output)}
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		tensors = append(tensors, floatTensor(name, width, slices.Repeat([]float32{1}, width)))
	}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		tensors = append(tensors, floatTensor("blk.0."+name, width, make([]float32, width*width)))
	}
	return gguf(map[string]any{
		"general.architecture":                   "llama",
		"llama.block_count":                      1,
		"llama.context_length":                   tinyContext,
		"llama.embedding_length":                 width,
		"llama.feed_forward_length":              width,
		"llama.attention.head_count":             1,
		"llama.attention.layer_norm_rms_epsilon": 1e-5,
		"tokenizer.chat_template":                s.template,
		"tokenizer.ggml.model":                   "llama",
		"tokenizer.ggml.tokens":                  tokens,
		"tokenizer.ggml.token_type":              types,
		"tokenizer.ggml.scores":                  make([]float32, len(tokens)),
	}, tensors)
}
