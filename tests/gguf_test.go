//go:build live

package tests

import (
	"encoding/binary"
	"maps"
	"slices"
)

// The codes of llama.cpp's model format, GGUF, for the types of metadata.
const (
	ggufUint32 uint32 = 4
	ggufInt32  uint32 = 5
	ggufFloat  uint32 = 6
	ggufString uint32 = 8
	ggufArray  uint32 = 9
)

// Its codes for the types of weights.
const (
	float32Weights  uint32 = 0
	bfloat16Weights uint32 = 30
)

// Its codes for the types of tokens.
const (
	normalToken int32 = iota + 1
	unknownToken
	controlToken
	userDefinedToken
	_
	byteToken
)

// tensor is a matrix, stored row by row. A vector has one row.
type tensor struct {
	name          string
	rows, columns int
	weightType    uint32
	weights       []byte
}

func floatTensor(name string, columns int, weights []float32) tensor {
	var data encoder
	data.put(weights)
	return tensor{name, len(weights) / columns, columns, float32Weights, data}
}

// gguf returns a model file.
func gguf(metadata map[string]any, tensors []tensor) []byte {
	const version, dimensions, alignment = uint32(3), uint32(2), 32
	padded := func(size int) int { return (size + alignment - 1) / alignment * alignment }
	file, offset := encoder("GGUF"), 0
	file.put(version, uint64(len(tensors)), uint64(len(metadata)))
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		file.put(key)
		file.putTyped(metadata[key])
	}
	for _, t := range tensors {
		file.put(t.name+".weight", dimensions, uint64(t.columns), uint64(t.rows), t.weightType, uint64(offset))
		offset += padded(len(t.weights))
	}
	file = slices.Grow(file, offset+alignment)
	for _, t := range tensors {
		file = append(file[:padded(len(file))], t.weights...)
	}
	return file[:padded(len(file))]
}

// encoder writes little-endian, with each string after its 64-bit length.
type encoder []byte

func (e *encoder) put(values ...any) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			*e = append(binary.LittleEndian.AppendUint64(*e, uint64(len(text))), text...)
			continue
		}
		var err error
		if *e, err = binary.Append(*e, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
}

func (e *encoder) putTyped(value any) {
	switch v := value.(type) {
	case int:
		e.put(ggufUint32, uint32(v))
	case float64:
		e.put(ggufFloat, float32(v))
	case []int32:
		e.put(ggufArray, ggufInt32, uint64(len(v)), v)
	case []float32:
		e.put(ggufArray, ggufFloat, uint64(len(v)), v)
	case []string:
		e.put(ggufArray, ggufString, uint64(len(v)))
		for _, text := range v {
			e.put(text)
		}
	default:
		e.put(ggufString, v.(string))
	}
}
