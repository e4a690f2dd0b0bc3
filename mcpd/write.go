package mcpd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/mcpctl/pulumi-mcpctl/internal/httpjson"
)

// Write is the content of a create or an update.
type Write struct {
	Fields Fields
	// SkipAuthCheck stops mcpd from trying the key against the backend.
	SkipAuthCheck bool
}

// IgnoredError is a write that mcpd accepted, although the row does not hold these fields as they were sent.
type IgnoredError struct {
	Fields []Field
}

func (e *IgnoredError) Error() string {
	return fmt.Sprintf("mcpd accepted the write but did not store %v as sent", e.Fields)
}

// ErrUnread marks a write that mcpd accepted, after which the row could not be read.
var ErrUnread = errors.New("mcpd accepted the write, but the row could not be read back")

// MayHaveApplied reports whether a write that returned err may have changed the row all the same.
func MayHaveApplied(err error) bool {
	_, ignored := errors.AsType[*IgnoredError](err)
	return ignored || errors.Is(err, ErrUnread) || httpjson.Details(err).MayHaveApplied
}

// Create makes a row and returns it as mcpd holds it. When the row is known, it is returned beside an error too.
// The caller has seen that the name is free: after a lost reply, a row of that name that is just as sent counts as this one.
func (c *Client) Create(ctx context.Context, name string, w Write) (Row, error) {
	body := w.body()
	body["name"] = name
	for field, value := range w.Fields {
		if field.Plain(value) == nil {
			delete(body, string(field))
		}
	}
	row, err := c.write(ctx, http.MethodPost, rowsPath, name, body, w.Made)
	if err != nil {
		return row, err
	}
	return row, w.stored(row)
}

// Made reports whether a row, found under the name of a create with no clear answer, is the work of that create.
func (w Write) Made(row Row) bool {
	return !row.Virtual() && w.stored(row) == nil
}

// Update changes the given fields of a row and returns it as mcpd holds it.
// When the row is known, it is returned beside an error too.
func (c *Client) Update(ctx context.Context, id string, w Write) (Row, error) {
	put := func(body map[string]any) (Row, error) {
		return c.write(ctx, http.MethodPut, rowPath(id), id, body, func(row Row) bool { return w.stored(row) == nil })
	}
	body := w.body()
	row, err := put(body)

	// How mcpd clears url, and whether it merges extraConfig, are not known. Its reply shows which it is.
	refused := slices.Contains([]int{http.StatusBadRequest, http.StatusUnprocessableEntity}, httpjson.Details(err).Status)
	if body["url"] == "" && (refused || err == nil && row.URL != "") {
		body["url"] = nil
		first := err
		if row, err = amend(row, put, body); refused && httpjson.Details(err).Status == http.StatusBadRequest {
			err = first // null is no better, so the first refusal holds the real cause
		}
	}
	if want, ok := w.Fields[FieldExtraConfig]; ok && err == nil {
		if extra := leftovers(FieldExtraConfig.Plain(row.ExtraConfig), FieldExtraConfig.Plain(want)); len(extra) > 0 {
			row, err = amend(row, put, map[string]any{"extraConfig": extra})
		}
	}
	if err != nil {
		return row, err
	}
	return row, w.stored(row)
}

// amend sends a second body. If that fails, the caller must still learn what the first one did.
func amend(first Row, put func(map[string]any) (Row, error), body map[string]any) (Row, error) {
	row, err := put(body)
	if err != nil && row.ID == "" {
		row = first
	}
	return row, err
}

// Delete removes a row. One that mcpd does not find is no error: it is gone, or else hidden from the token.
func (c *Client) Delete(ctx context.Context, id string) (found bool, err error) {
	gone := func(ctx context.Context) (bool, error) {
		// A proxy can answer 404 too. Only mcpd can list the rows.
		rows, err := c.List(ctx)
		return err == nil && !slices.ContainsFunc(rows, func(r Row) bool { return r.ID == id }), err
	}
	err = c.do(ctx, httpjson.Request{
		Method: http.MethodDelete, Path: rowPath(id),
		Decode: func(d *json.Decoder) error { return optional(d, new(json.RawMessage)) },
		Landed: func(ctx context.Context) (bool, error) {
			// Not the list, which leaves out a row that is hidden but still there.
			_, err := c.Get(ctx, id)
			if IsNotFound(err) {
				return gone(ctx)
			}
			return false, err
		},
	})
	if IsNotFound(err) {
		if ok, _ := gone(ctx); ok {
			return false, nil
		}
	}
	return true, err
}

// write sends one body and returns the row, read afresh when the reply does not hold it.
func (c *Client) write(ctx context.Context, method, path, idOrName string, body any, landed func(Row) bool) (Row, error) {
	var row Row
	err := c.do(ctx, httpjson.Request{
		Method: method, Path: path, Body: body,
		Decode: func(d *json.Decoder) error { return optional(d, &row) },
		Landed: func(ctx context.Context) (bool, error) {
			found, err := c.Get(ctx, idOrName)
			if err == nil && landed(found) {
				row = found
				return true, nil
			}
			if IsNotFound(err) {
				err = nil
			}
			return false, err
		},
	})
	if err != nil {
		return Row{}, err
	}
	if row.ID != "" && row.Name != "" {
		return row, nil
	}
	if row, err = c.Get(ctx, idOrName); err != nil {
		return Row{}, fmt.Errorf("%w: %w", ErrUnread, err)
	}
	return row, nil
}

func optional(d *json.Decoder, into any) error {
	if err := d.Decode(into); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (w Write) body() map[string]any {
	empty := Fields{FieldURL: "", FieldDescription: "", FieldExtraConfig: struct{}{}} // the others are cleared by null
	body := make(map[string]any, len(w.Fields)+2)
	for field, value := range w.Fields {
		if field.Plain(value) == nil {
			value = empty[field]
		}
		body[string(field)] = value
	}
	if w.SkipAuthCheck {
		body["_skipAuthCheck"] = true
	}
	return body
}

func (w Write) stored(row Row) error {
	if fields := row.Differs(w.Fields); len(fields) > 0 {
		return &IgnoredError{Fields: fields}
	}
	return nil
}

// leftovers returns an object that nulls each key which held has and want does not.
func leftovers(held, want any) map[string]any {
	heldKeys, _ := held.(map[string]any)
	wantKeys, _ := want.(map[string]any)
	extra := map[string]any{}
	for key, value := range heldKeys {
		if wanted, ok := wantKeys[key]; !ok {
			extra[key] = nil
		} else if inner := leftovers(value, wanted); len(inner) > 0 {
			extra[key] = inner
		}
	}
	return extra
}
