// Package mcpd is a client for the Llm rows of mcpd, mcpctl's registry daemon, and for the models behind them.
// Every failed request is an [Error], whose [Kind] says why.
package mcpd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
)

// MaxRows is the length of the longest list of rows, projects or models that is read.
const MaxRows = 50_000

const (
	rowsPath = "/api/v1/llms"
	mcpdName = "mcpd"
)

// Client calls one mcpd. It is safe for concurrent use.
type Client struct {
	name      string // what errors call the server
	url       string
	login     *login
	timeout   time.Duration
	transport http.RoundTripper
}

// New returns a client for exactly this configuration. It makes no request.
func New(c Config) (*Client, error) {
	var err error
	if c.URL, err = clean.McpdAddress(c.URL); err != nil {
		return nil, fmt.Errorf("mcpdUrl: %w", err)
	}
	return newClient(mcpdName, c)
}

func newClient(name string, c Config) (*Client, error) {
	token, err := clean.Token(c.Token)
	if err != nil {
		return nil, fmt.Errorf("token: %w", err)
	}
	if c.Timeout < 0 {
		return nil, fmt.Errorf("timeout: expected a positive duration, got %s", c.Timeout)
	}
	if c.Transport == nil {
		c.Transport = defaultTransport
	}
	return &Client{name: name, url: c.URL, login: &login{current: token}, timeout: cmp.Or(c.Timeout, DefaultTimeout), transport: c.Transport}, nil
}

// URL returns mcpd's address.
func (c *Client) URL() string { return c.url }

// Token returns the token in use, which changes after a new login.
func (c *Client) Token() string { return c.login.token() }

// List returns the rows that the token may view.
func (c *Client) List(ctx context.Context) ([]Row, error) {
	return list(ctx, c, rowsPath, "rows", checkRow)
}

// list reads a bare JSON array.
func list[T any](ctx context.Context, c *Client, path, what string, check func(*T) error) (items []T, _ error) {
	err := c.do(ctx, request{method: http.MethodGet, path: path, decode: func(_ context.Context, d *json.Decoder) (err error) {
		if open, err := d.Token(); err != nil || open != json.Delim('[') {
			return fmt.Errorf("expected a JSON array of %s; is this mcpd's address?", what)
		}
		items, err = decodeItems(d, what, func(d *json.Decoder, item *T) error { return cmp.Or(d.Decode(item), check(item)) })
		return err
	}})
	if err != nil {
		return nil, err
	}
	return items, nil
}

// decodeItems reads the rest of an array item by item, so that it can stop at the limit.
func decodeItems[T any](d *json.Decoder, what string, decode func(*json.Decoder, *T) error) (items []T, err error) {
	for d.More() {
		if len(items) == MaxRows {
			return nil, fmt.Errorf("it lists more than the limit of %d %s", MaxRows, what)
		}
		var item T
		if err := decode(d, &item); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err = d.Token()
	return items, err
}

// Get returns the row with this id or name.
func (c *Client) Get(ctx context.Context, idOrName string) (Row, error) {
	var row Row
	err := c.do(ctx, request{method: http.MethodGet, path: rowPath(idOrName), decode: func(_ context.Context, d *json.Decoder) error {
		row = Row{}
		return cmp.Or(d.Decode(&row), checkRow(&row))
	}})
	return row, err
}

func checkRow(row *Row) error {
	if row.ID == "" || row.Name == "" {
		return errors.New("a row has no id or no name")
	}
	return nil
}

func rowPath(idOrName string) string {
	segment := url.PathEscape(idOrName)
	if strings.Trim(segment, ".") == "" { // "." and ".." are names here, not directories
		segment = strings.ReplaceAll(segment, ".", "%2E")
	}
	return rowsPath + "/" + segment
}
