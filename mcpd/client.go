// Package mcpd is a client for the Llm rows of mcpd, mcpctl's registry daemon.
package mcpd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/internal/httpjson"
)

// MaxRows is the length of the longest list that is read.
const MaxRows = 50_000

const rowsPath = "/api/v1/llms"

// Error is a request that failed, with mcpd's status and message. Find it with [errors.As].
type Error = httpjson.Error

// Client calls one mcpd. It is safe for concurrent use.
type Client struct {
	http httpjson.Client
}

// New returns a client for exactly this configuration. It makes no request.
func New(c Config) (*Client, error) {
	address, err := CleanURL(c.URL)
	if err != nil {
		return nil, fmt.Errorf("mcpdUrl: %w", err)
	}
	token, err := httpjson.CleanToken(c.Token)
	if err != nil {
		return nil, fmt.Errorf("token: %w", err)
	}
	if c.Timeout < 0 {
		return nil, fmt.Errorf("timeout: expected a positive duration, got %s", c.Timeout)
	}
	return &Client{httpjson.Client{
		Name: "mcpd", Address: address, Token: token, Timeout: cmp.Or(c.Timeout, DefaultTimeout), Transport: c.Transport,
	}}, nil
}

// FromEnv returns a client for c, with what c leaves out taken from [Config.WithFallbacks].
func FromEnv(c Config) (*Client, error) {
	c, err := c.WithFallbacks()
	if err != nil {
		return nil, err
	}
	return New(c)
}

// List returns the rows that the token may view.
func (c *Client) List(ctx context.Context) ([]Row, error) {
	var rows []Row
	err := c.do(ctx, httpjson.Request{Method: http.MethodGet, Path: rowsPath, Decode: func(d *json.Decoder) error {
		rows = rows[:0]
		// Row by row, so that memory follows the rows kept and not the text read.
		if open, err := d.Token(); err != nil || open != json.Delim('[') {
			return errors.New("expected a JSON array of rows; is this mcpd's address?")
		}
		for d.More() {
			if len(rows) == MaxRows {
				return fmt.Errorf("it lists more than the limit of %d rows", MaxRows)
			}
			if len(rows) == cap(rows) {
				rows = slices.Grow(rows, len(rows)) // append grows a long slice in small steps, and copies it at each
			}
			rows = append(rows, Row{})
			if err := decodeRow(d, &rows[len(rows)-1]); err != nil {
				return err
			}
		}
		_, err := d.Token()
		return err
	}})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// Get returns the row with this id or name.
func (c *Client) Get(ctx context.Context, idOrName string) (Row, error) {
	var row Row
	err := c.do(ctx, httpjson.Request{
		Method: http.MethodGet, Path: rowPath(idOrName), Decode: func(d *json.Decoder) error { return decodeRow(d, &row) },
	})
	return row, err
}

// IsNotFound reports whether err is a 404.
func IsNotFound(err error) bool { return httpjson.Details(err).Status == http.StatusNotFound }

func (c *Client) do(ctx context.Context, req httpjson.Request) error {
	err := c.http.Do(ctx, req)
	switch {
	case !httpjson.Denied(err):
		return err
	case c.http.Token == "":
		return fmt.Errorf("%w (no token was sent: set MCPD_TOKEN or mcpctl:token, or log in to this address with the mcpctl CLI)", err)
	case strings.HasPrefix(c.http.Token, "mcpctl_pat_"):
		return fmt.Errorf("%w (a token that starts with mcpctl_pat_ may not reach the rows: use the one from a login)", err)
	}
	return err
}

func decodeRow(d *json.Decoder, row *Row) error {
	*row = Row{}
	if err := d.Decode(row); err != nil {
		return err
	}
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
