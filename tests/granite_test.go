//go:build live

package tests

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// granite returns IBM's granite-4.0-350m, a small model that calls tools, in llama.cpp's format. Ollama cannot import
// its safetensors, and llama.cpp's own converter needs PyTorch.
func granite(t *testing.T) []byte {
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join("..", "dist", "granite-4.0-350m", name))
		require.NoError(t, err, "run make test-trained")
		return data
	}
	var config map[string]any
	require.NoError(t, json.Unmarshal(read("config.json"), &config))
	count := func(key string) int { return int(config[key].(float64)) }
	headSize := count("hidden_size") / count("num_attention_heads")
	tokens, types, merges := vocabulary(t, read("tokenizer.json"), count("vocab_size"))

	return gguf(map[string]any{
		"general.architecture":                     "granite",
		"granite.block_count":                      count("num_hidden_layers"),
		"granite.context_length":                   count("max_position_embeddings"),
		"granite.embedding_length":                 count("hidden_size"),
		"granite.feed_forward_length":              count("shared_intermediate_size"),
		"granite.attention.head_count":             count("num_attention_heads"),
		"granite.attention.head_count_kv":          count("num_key_value_heads"),
		"granite.attention.layer_norm_rms_epsilon": config["rms_norm_eps"],
		"granite.attention.scale":                  config["attention_multiplier"],
		"granite.embedding_scale":                  config["embedding_multiplier"],
		"granite.residual_scale":                   config["residual_multiplier"],
		"granite.logit_scale":                      config["logits_scaling"],
		"granite.rope.freq_base":                   config["rope_theta"],
		"tokenizer.chat_template":                  string(read("chat_template.jinja")),
		"tokenizer.ggml.model":                     "gpt2",
		"tokenizer.ggml.pre":                       "dbrx",
		"tokenizer.ggml.tokens":                    tokens,
		"tokenizer.ggml.token_type":                types,
		"tokenizer.ggml.merges":                    merges,
		"tokenizer.ggml.bos_token_id":              count("bos_token_id"),
		"tokenizer.ggml.eos_token_id":              count("eos_token_id"),
	}, graniteTensors(t, read("model.safetensors"), count("num_hidden_layers"), headSize))
}

func vocabulary(t *testing.T, file []byte, size int) (tokens []string, types []int32, merges []string) {
	var tokenizer struct {
		Model struct {
			Vocab  map[string]int
			Merges [][2]string
		}
		Added []struct {
			ID      int
			Special bool
		} `json:"added_tokens"`
	}
	require.NoError(t, json.Unmarshal(file, &tokenizer))
	tokens, types = make([]string, size), make([]int32, size)
	for text, id := range tokenizer.Model.Vocab {
		tokens[id], types[id] = text, normalToken
	}
	for _, added := range tokenizer.Added {
		if types[added.ID] = userDefinedToken; added.Special {
			types[added.ID] = controlToken
		}
	}
	for _, pair := range tokenizer.Model.Merges {
		merges = append(merges, pair[0]+" "+pair[1])
	}
	return tokens, types, merges
}

// graniteTensors reads a safetensors file: the length of a JSON index, that index, and the weights.
func graniteTensors(t *testing.T, file []byte, layers, headSize int) []tensor {
	var index map[string]struct {
		Shape   []int
		Offsets [2]int `json:"data_offsets"`
	}
	start := 8 + int(binary.LittleEndian.Uint64(file))
	require.NoError(t, json.Unmarshal(file[8:start], &index))
	load := func(name, from string) tensor {
		entry, found := index["model."+from+".weight"]
		require.True(t, found, from)
		weights := file[start+entry.Offsets[0] : start+entry.Offsets[1]]
		if len(entry.Shape) == 1 { // llama.cpp wants its norms in 32 bits
			return floatTensor(name, entry.Shape[0], widen(weights))
		}
		return tensor{name, entry.Shape[0], entry.Shape[1], bfloat16Weights, weights}
	}
	tensors := []tensor{load("token_embd", "embed_tokens"), load("output_norm", "norm")}
	for i := range layers {
		part := func(name, from string) tensor {
			return load(fmt.Sprintf("blk.%d.%s", i, name), fmt.Sprintf("layers.%d.%s", i, from))
		}
		tensors = append(tensors,
			part("attn_norm", "input_layernorm"),
			part("attn_q", "self_attn.q_proj").interleaved(headSize),
			part("attn_k", "self_attn.k_proj").interleaved(headSize),
			part("attn_v", "self_attn.v_proj"),
			part("attn_output", "self_attn.o_proj"),
			part("ffn_norm", "post_attention_layernorm"),
			part("ffn_gate", "shared_mlp.input_linear").half(0),
			part("ffn_up", "shared_mlp.input_linear").half(1),
			part("ffn_down", "shared_mlp.output_linear"))
	}
	return tensors
}

// widen reads bfloat16 values, each of which is the upper half of a float32.
func widen(weights []byte) []float32 {
	values := make([]float32, len(weights)/2)
	for i := range values {
		values[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(weights[2*i:])) << 16)
	}
	return values
}

func (m tensor) half(which int) tensor {
	size := len(m.weights) / 2
	m.rows, m.weights = m.rows/2, m.weights[which*size:][:size]
	return m
}

// interleaved reorders each head's rows. The rotary embedding pairs the two halves of a head in Hugging Face's
// models, and neighbouring rows in llama.cpp.
func (m tensor) interleaved(headSize int) tensor {
	size, reordered := len(m.weights)/m.rows, make([]byte, 0, len(m.weights))
	for row := range m.rows {
		within := row % headSize
		from := row - within + within/2 + within%2*headSize/2
		reordered = append(reordered, m.weights[from*size:][:size]...)
	}
	m.weights = reordered
	return m
}
