package resolver

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

// cutModel takes model out of a JSON object. The other members keep their order and their exact bytes.
func cutModel(object []byte) (model string, chat mcpd.RawChat, _ error) {
	d := json.NewDecoder(bytes.NewReader(object))
	if open, _ := d.Token(); open != json.Delim('{') {
		return "", chat, errors.New("it is not a JSON object")
	}
	kept := append(make([]byte, 0, len(object)), '{')
	for from := d.InputOffset(); d.More(); from = d.InputOffset() {
		key, err := d.Token()
		var value json.RawMessage
		if err == nil {
			err = d.Decode(&value)
		}
		switch {
		case err != nil:
			return "", chat, err
		case key != "model":
			kept = append(append(kept, bytes.TrimLeft(object[from:d.InputOffset()], ", \t\r\n")...), ',')
			chat.Stream = chat.Stream || key == "stream" && string(value) == "true"
		case json.Unmarshal(value, &model) != nil:
			return "", chat, errors.New("its model is not a string")
		}
	}
	if string(bytes.TrimSpace(object[d.InputOffset():])) != "}" {
		return "", chat, errors.New("it is not one whole JSON object")
	}
	chat.Body = append(bytes.TrimSuffix(kept, []byte(",")), '}')
	return model, chat, nil
}
