package mcpd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
)

// Gateway calls an OpenAI-compatible server itself, and not through mcpd.
type Gateway struct{ client *Client }

// NewGateway returns a client for the server at c.URL, with c.Token as its key. It makes no request.
func NewGateway(c Config) (*Gateway, error) {
	var err error
	if c.URL, err = clean.Address(c.URL); err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	client, err := newClient("the gateway", c)
	if err != nil {
		return nil, err
	}
	return &Gateway{client}, nil
}

// ListedModel is one entry of a gateway's list.
type ListedModel struct {
	ID string
	// Aliases are further names of the same model.
	Aliases []string
	// Parent is the model that a LoRA adapter builds on.
	Parent string
}

// Models returns what the gateway lists.
func (g *Gateway) Models(ctx context.Context) (models []ListedModel, _ error) {
	err := eitherBase(func(base string) error {
		return g.client.do(ctx, request{
			method: http.MethodGet, path: base + "/models?return_wildcard_routes=true", // or LiteLLM may leave them out
			decode: func(_ context.Context, d *json.Decoder) (err error) {
				models, err = decodeModels(d)
				return err
			},
		})
	})
	return models, err
}

// Probe gives a model of the gateway one try.
func (g *Gateway) Probe(ctx context.Context, model string) error {
	return eitherBase(func(base string) error {
		ping := Ping()
		ping.Chat["model"] = model
		_, err := g.client.ask(ctx, base+"/chat/completions", ping)
		return err
	})
}

// eitherBase also serves an address that has a version of its own in place of /v1, such as /v1beta/openai.
func eitherBase(call func(base string) error) error {
	noRoute := func(err error) bool { return Details(err).Status == http.StatusNotFound && KindOf(err) != UnknownModel }
	err := call("/v1")
	if noRoute(err) {
		if other := call(""); !noRoute(other) {
			return other
		}
	}
	return err
}

// decodeModels reads a bare array, or an object that holds one under data or else under models.
func decodeModels(d *json.Decoder) ([]ListedModel, error) {
	notAList := errors.New("expected a list of models")
	open, err := d.Token()
	if open == json.Delim('[') {
		return decodeItems(d, "models", decodeModel)
	} else if open != json.Delim('{') {
		return nil, cmp.Or(err, notAList)
	}
	lists := map[json.Token][]ListedModel{}
	for err == nil && d.More() {
		var key json.Token
		if key, err = d.Token(); err != nil || key != "data" && key != "models" {
			err = cmp.Or(err, d.Decode(new(json.RawMessage)))
		} else if open, err = d.Token(); open == json.Delim('[') {
			lists[key], err = decodeItems(d, "models", decodeModel)
		} else if lists[key] = nil; open != nil { // Ollama's null is an empty list
			err = notAList
		}
	}
	if err == nil {
		_, err = d.Token()
	}
	if err != nil || len(lists) == 0 {
		return nil, cmp.Or(err, notAList)
	}
	if len(lists["data"]) > 0 {
		return lists["data"], nil
	}
	return lists["models"], nil
}

func decodeModel(d *json.Decoder, model *ListedModel) error {
	var entry any
	if err := d.Decode(&entry); err != nil {
		return err
	}
	object, _ := entry.(map[string]any)
	text := func(value any) string { s, _ := value.(string); return s }
	*model = ListedModel{ID: cmp.Or(text(entry), text(object["id"]), text(object["name"]), text(object["model"])), Parent: text(object["parent"])}
	aliases, _ := object["aliases"].([]any)
	for _, alias := range aliases {
		model.Aliases = append(model.Aliases, text(alias))
	}
	return nil
}
