package resolver

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// cutModel takes model out of a JSON object. The other members keep their order and their very bytes.
// It checks only what it reads: mcpd checks the rest, and decoding a long prompt would take as long as sending it.
func cutModel(object []byte) (model string, chat mcpd.RawChat, _ error) {
	members, ok := splitObject(bytes.TrimSpace(object))
	if !ok {
		return "", chat, errors.New("it is not a JSON object")
	}
	chat.Body = append(make([]byte, 0, len(object)), '{')
	for _, member := range members {
		key, value := splitMember(member)
		if key == "model" {
			if json.Unmarshal(value, &model) != nil {
				return "", chat, errors.New("its model is not a string")
			}
			continue
		}
		if len(chat.Body) > 1 {
			chat.Body = append(chat.Body, ',')
		}
		chat.Body = append(chat.Body, member...)
		chat.Stream = chat.Stream || key == "stream" && string(value) == "true"
	}
	chat.Body = append(chat.Body, '}')
	return model, chat, nil
}

// splitObject cuts an object at its own commas, and not at those inside a string or a nested value.
func splitObject(text []byte) (members [][]byte, ok bool) {
	if !bytes.HasPrefix(text, []byte("{")) {
		return nil, false
	}
	for i, from, depth := 1, 1, 1; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return append(members, bytes.TrimSpace(text[from:i])), i == len(text)-1 && text[i] == '}'
			}
		case ',':
			if depth == 1 {
				members, from = append(members, bytes.TrimSpace(text[from:i])), i+1
			}
		}
	}
	return nil, false
}

// closingQuote returns where the string that opens at i ends, which is past the text if it does not.
func closingQuote(text []byte, i int) int {
	for i++; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}

func splitMember(member []byte) (key string, value []byte) {
	end := closingQuote(member, 0)
	if end >= len(member) {
		return "", nil
	}
	if key = string(member[1:end]); bytes.IndexByte(member[:end], '\\') >= 0 {
		_ = json.Unmarshal(member[:end+1], &key) // then it is no key that we read
	}
	return key, bytes.TrimLeft(member[end+1:], ": \t\r\n")
}
