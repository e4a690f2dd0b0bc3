package mcpd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
)

// This file holds all that exists only because mcpd's behaviour is not known. Each part goes once its question has
// an answer.

// Does a write answer with the row, or with an empty 204?

func optionalBody(into any) func(context.Context, *json.Decoder) error {
	return func(_ context.Context, d *json.Decoder) error {
		if err := d.Decode(into); !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	}
}

// readBack returns the row of a write's reply or, if that held none, reads it.
func (c *Client) readBack(ctx context.Context, row Row, idOrName string) (Row, error) {
	if row.ID != "" && row.Name != "" {
		return row, nil
	}
	row, err := c.Get(ctx, idOrName)
	if err != nil {
		return Row{}, &Error{
			Kind: Failed, MayHaveApplied: true, cause: err, Message: fmt.Sprintf("mcpd accepted the write, but the row could not be read back: %v", err),
		}
	}
	return row, nil
}

// Is url cleared by "" or by null? Is extraConfig replaced or merged?

// putEitherWay sends an update in the likelier form, and then what the reply shows to be missing.
func putEitherWay(w Write, put func(Fields) (Row, error)) (Row, error) {
	body := w.body()
	row, err := put(body)
	amend := func(body Fields) {
		first := row
		if row, err = put(body); err != nil && row.ID == "" {
			row = first // the caller must still learn what the first one did
		}
	}
	url, setsURL := w.Fields[FieldURL]
	if refused := KindOf(err) == BadRequest; setsURL && clean.Plain(FieldURL, url) == nil && (refused || err == nil && row.URL != "") {
		first := err
		body[FieldURL] = nil
		if amend(body); refused && KindOf(err) == BadRequest {
			err = first // null is no better, so the first refusal holds the real cause
		}
	}
	if want, ok := w.Fields[FieldExtraConfig]; ok && err == nil {
		if extra := unwantedKeys(clean.Plain(FieldExtraConfig, row.ExtraConfig), clean.Plain(FieldExtraConfig, want)); len(extra) > 0 {
			amend(Fields{FieldExtraConfig: extra})
		}
	}
	return row, err
}

// unwantedKeys returns an object that nulls each key which held has and want does not.
func unwantedKeys(held, want any) map[string]any {
	heldKeys, _ := held.(map[string]any)
	wantKeys, _ := want.(map[string]any)
	extra := map[string]any{}
	for key, value := range heldKeys {
		if wanted, ok := wantKeys[key]; !ok {
			extra[key] = nil
		} else if inner := unwantedKeys(value, wanted); len(inner) > 0 {
			extra[key] = inner
		}
	}
	return extra
}
