package mcpd

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpctl/pulumi-mcpctl/internal/httpjson"
)

// DefaultTimeout is the timeout of a Config that sets none.
const DefaultTimeout = 30 * time.Second

const maxCredentials = 1 << 20

// Config says how to reach mcpd.
type Config struct {
	URL   string
	Token string
	// Timeout bounds one try of a request, and how long a failing request is tried again.
	// It does not bound the wait for an inference; the context does.
	Timeout time.Duration
	// Transport replaces the default HTTP transport.
	Transport http.RoundTripper
}

// WithFallbacks fills in a missing URL or Token from MCPD_URL and MCPD_TOKEN, then from ~/.mcpctl/credentials.
// The file's token is used only for the file's address, so that it never goes to another server.
func (c Config) WithFallbacks() (Config, error) {
	var err error
	if c.URL, err = setting(CleanURL, "mcpdUrl", c.URL, "MCPD_URL"); err != nil {
		return Config{}, err
	}
	if c.Token, err = setting(httpjson.CleanToken, "token", c.Token, "MCPD_TOKEN"); err != nil {
		return Config{}, err
	}
	if c.URL != "" && c.Token != "" {
		return c, nil
	}
	var saved credentials
	if home, err := os.UserHomeDir(); err == nil { // a service may have no home, and so no file
		path := filepath.Join(home, ".mcpctl", "credentials")
		if saved, err = readCredentials(path); err != nil {
			return Config{}, fmt.Errorf("%s: %w. Log in again with the mcpctl CLI, or set MCPD_URL and MCPD_TOKEN", path, err)
		}
	}
	if c.URL = cmp.Or(c.URL, saved.URL); c.URL == "" {
		return Config{}, errors.New("mcpd's address is not set: set MCPD_URL (in a stack, mcpctl:mcpdUrl), " +
			"or log in with the mcpctl CLI, which writes mcpdUrl to ~/.mcpctl/credentials")
	}
	if c.Token == "" && c.URL == saved.URL {
		c.Token = saved.Token
	}
	return c, nil
}

// CleanURL gives the one form of mcpd's address, with or without /api/v1 as it was typed.
func CleanURL(typed string) (string, error) {
	address, err := httpjson.CleanAddress(typed)
	if base, ok := strings.CutSuffix(address, "/api"); ok && !strings.HasSuffix(base, "/") {
		address = base
	}
	return address, err
}

// setting cleans the given value or, if that is blank, the environment variable.
func setting(clean func(string) (string, error), name, given, variable string) (string, error) {
	if strings.TrimSpace(given) == "" {
		name, given = variable, os.Getenv(variable)
	}
	if strings.TrimSpace(given) == "" {
		return "", nil
	}
	value, err := clean(given)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return value, nil
}

type credentials struct {
	URL   string `json:"mcpdUrl"`
	Token string `json:"token"`
}

func readCredentials(path string) (credentials, error) {
	var saved credentials
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return saved, nil
	} else if err != nil {
		return saved, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxCredentials), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return saved, err
	}
	if err = json.Unmarshal(text, &saved); err != nil {
		return saved, fmt.Errorf("expected a JSON object with mcpdUrl and token, of at most 1 MiB: %w", err)
	}
	if saved.URL, err = setting(CleanURL, "mcpdUrl", saved.URL, ""); err != nil {
		return saved, err
	}
	saved.Token, err = setting(httpjson.CleanToken, "token", saved.Token, "")
	return saved, err
}
