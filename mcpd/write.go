package mcpd

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
)

// Write is the content of a create or an update.
type Write struct {
	Fields Fields
	// SkipAuthCheck stops mcpd from trying the key against the backend.
	SkipAuthCheck bool
	// Private makes a new row visible to its owner alone.
	Private bool
}

// Create makes a row and returns it as mcpd holds it. When the row is known, it is returned beside an error too.
// The caller has seen that the name is free: after a lost reply, a row of that name that is just as sent counts as this one.
func (c *Client) Create(ctx context.Context, name string, w Write) (Row, error) {
	body := w.body()
	maps.DeleteFunc(body, func(field Field, value any) bool { return clean.Plain(field, value) == nil })
	body["name"] = name
	row, err := c.write(ctx, http.MethodPost, rowsPath, name, body, func(row Row) bool { return !row.Virtual() && w.stored(row) == nil })
	if err != nil {
		return row, err
	}
	return row, w.stored(row)
}

// Update changes the given fields of a row and returns it as mcpd holds it.
// When the row is known, it is returned beside an error too.
func (c *Client) Update(ctx context.Context, id string, w Write) (Row, error) {
	row, err := putEitherWay(w, func(body Fields) (Row, error) {
		return c.write(ctx, http.MethodPut, rowPath(id), id, body, func(row Row) bool { return w.stored(row) == nil })
	})
	if err != nil {
		return row, err
	}
	return row, w.stored(row)
}

// Delete removes a row. One that mcpd does not find is no error: it is gone, or else hidden from the token.
func (c *Client) Delete(ctx context.Context, id string) (found bool, err error) {
	gone := func(ctx context.Context) (bool, error) {
		// A proxy can answer 404 too. Only mcpd can list the rows.
		rows, err := c.List(ctx)
		return err == nil && !slices.ContainsFunc(rows, func(r Row) bool { return r.ID == id }), err
	}
	err = c.do(ctx, request{
		method: http.MethodDelete, path: rowPath(id), decode: optionalBody(new(json.RawMessage)),
		landed: func(ctx context.Context) (bool, error) {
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

// write sends one body and returns the row.
func (c *Client) write(ctx context.Context, method, path, idOrName string, body Fields, landed func(Row) bool) (Row, error) {
	text, err := marshal(body)
	if err != nil {
		return Row{}, err
	}
	var row Row
	err = c.do(ctx, request{
		method: method, path: path, body: text, decode: optionalBody(&row),
		landed: func(ctx context.Context) (bool, error) {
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
	return c.readBack(ctx, row, idOrName)
}

func (w Write) body() Fields {
	body := Fields{}
	for _, f := range writable() {
		field := wireName(f)
		if value, ok := w.Fields[field]; ok && clean.Plain(field, value) == nil {
			body[field] = json.RawMessage(f.Tag.Get("write"))
		} else if ok {
			body[field] = value
		}
	}
	if w.SkipAuthCheck {
		body["_skipAuthCheck"] = true
	}
	if w.Private {
		body[FieldVisibility] = "private"
	}
	return body
}

func (w Write) stored(row Row) error {
	fields := row.Differs(w.Fields)
	if w.Private && !row.Private() {
		fields = append(fields, FieldVisibility)
	}
	if len(fields) > 0 {
		return &Error{Kind: Ignored, Fields: fields, MayHaveApplied: true, Message: fmt.Sprintf("mcpd accepted the write but did not store %v as sent", fields)}
	}
	return nil
}
