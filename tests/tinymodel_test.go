//go:build live

package tests

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

// gguf builds a file in llama.cpp's model format: little-endian, with each string after its 64-bit length.
type gguf []byte

func (g *gguf) put(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			*g = append(binary.LittleEndian.AppendUint64(*g, uint64(len(text))), text...)
			continue
		}
		var err error
		if *g, err = binary.Append(*g, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
}

// The format's codes for the types of metadata.
const (
	ggufUint32 uint32 = 4
	ggufInt32  uint32 = 5
	ggufFloat  uint32 = 6
	ggufString uint32 = 8
	ggufArray  uint32 = 9
)

// tinyModel returns a llama of one layer and random weights: enough for a real server to run a real inference.
func tinyModel() []byte {
	const width, alignment = 32, 32
	const normal, unknown, control, rawByte int32 = 1, 2, 3, 6
	tokens, kinds := []any{"<unk>", "<s>", "</s>"}, []int32{unknown, control, control}
	for b := range 256 {
		tokens, kinds = append(tokens, fmt.Sprintf("<0x%02X>", b)), append(kinds, rawByte)
	}
	firstWord := len(tokens)
	for _, word := range []string{"one", "two", "three", "four", "five", "six", "seven", "eight"} {
		tokens, kinds = append(tokens, "▁"+word), append(kinds, normal)
	}
	vocabulary := uint64(len(tokens))

	metadata := [][]any{
		{"general.architecture", ggufString, "llama"},
		{"llama.block_count", ggufUint32, uint32(1)},
		{"llama.context_length", ggufUint32, uint32(512)},
		{"llama.embedding_length", ggufUint32, uint32(width)},
		{"llama.feed_forward_length", ggufUint32, uint32(width)},
		{"llama.attention.head_count", ggufUint32, uint32(1)},
		{"llama.attention.layer_norm_rms_epsilon", ggufFloat, float32(1e-5)},
		{"tokenizer.ggml.model", ggufString, "llama"},
		append([]any{"tokenizer.ggml.tokens", ggufArray, ggufString, vocabulary}, tokens...),
		{"tokenizer.ggml.token_type", ggufArray, ggufInt32, vocabulary, kinds},
		{"tokenizer.ggml.scores", ggufArray, ggufFloat, vocabulary, make([]float32, vocabulary)},
	}
	type tensor struct {
		name string
		rows uint64 // of width weights each
	}
	tensors := []tensor{{"token_embd", vocabulary}, {"output", vocabulary}, {"output_norm", 1}, {"blk.0.attn_norm", 1}, {"blk.0.ffn_norm", 1}}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		tensors = append(tensors, tensor{"blk.0." + name, width})
	}

	file, weights := gguf("GGUF"), gguf{}
	file.put(uint32(3), uint64(len(tensors)), uint64(len(metadata)))
	for _, entry := range metadata {
		file.put(entry...)
	}
	random := rand.New(rand.NewPCG(1, 0))
	for _, t := range tensors {
		const dimensions, float32Weights = uint32(2), uint32(0)
		file.put(t.name+".weight", dimensions, uint64(width), t.rows, float32Weights, uint64(len(weights)))
		values := make([]float32, width*t.rows)
		for i := range values {
			// Only words get an output weight: a raw byte could make a reply that is not text.
			if t.name != "output" || i/width >= firstWord {
				values[i] = float32(random.NormFloat64())
			}
		}
		weights.put(values)
	}
	file.put(make([]byte, -len(file)&(alignment-1)))
	return append(file, weights...)
}
