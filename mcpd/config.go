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
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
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

// FromEnv returns a client for c. A missing URL or Token comes from MCPD_URL and MCPD_TOKEN, then from
// ~/.mcpctl/credentials. The file's token is used only for the file's address, so that it never goes to another
// server. A login expires, so a client whose token is left to the file reads it again after a 401.
func FromEnv(c Config) (*Client, error) {
	var err error
	if c.URL, err = setting(clean.McpdAddress, "mcpdUrl", c.URL, "MCPD_URL"); err != nil {
		return nil, err
	}
	if c.Token, err = setting(clean.Token, "token", c.Token, "MCPD_TOKEN"); err != nil {
		return nil, err
	}
	var (
		saved credentials
		path  string
	)
	if home, err := os.UserHomeDir(); err == nil && (c.URL == "" || c.Token == "") { // a service may have no home
		path = filepath.Join(home, ".mcpctl", "credentials")
		if saved, err = readCredentials(path); err != nil {
			return nil, fmt.Errorf("%s: %w. Log in again with the mcpctl CLI, or set MCPD_URL and MCPD_TOKEN", path, err)
		}
	}
	if c.URL = cmp.Or(c.URL, saved.URL); c.URL == "" {
		return nil, errors.New("mcpd's address is not set: set MCPD_URL (in a stack, mcpctl:mcpdUrl), " +
			"or log in with the mcpctl CLI, which writes mcpdUrl to ~/.mcpctl/credentials")
	}
	client, err := newClient(mcpdName, c)
	if err == nil && c.Token == "" {
		client.login = &login{current: saved.tokenFor(c.URL), file: path, url: c.URL}
	}
	return client, err
}

// login is a client's token.
type login struct {
	file, url string // where a new token for that address may appear, or ""

	mu      sync.Mutex
	current string
}

func (l *login) token() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

// renew reports whether there is another token to try than the one that was refused.
func (l *login) renew(refused string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current == refused && l.file != "" {
		// A file that is broken, or half written, leaves the refusal to be reported.
		if saved, err := readCredentials(l.file); err == nil {
			l.current = cmp.Or(saved.tokenFor(l.url), refused)
		}
	}
	return l.current != refused
}

// setting cleans the given value or, if that is blank, the environment variable.
func setting(tidy func(string) (string, error), name, given, variable string) (string, error) {
	if strings.TrimSpace(given) == "" {
		name, given = variable, os.Getenv(variable)
	}
	if strings.TrimSpace(given) == "" {
		return "", nil
	}
	value, err := tidy(given)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return value, nil
}

type credentials struct {
	URL   string `json:"mcpdUrl"`
	Token string `json:"token"`
}

func (c credentials) tokenFor(url string) string {
	if c.URL != url {
		return ""
	}
	return c.Token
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
	if saved.URL, err = setting(clean.McpdAddress, "mcpdUrl", saved.URL, ""); err != nil {
		return saved, err
	}
	saved.Token, err = setting(clean.Token, "token", saved.Token, "")
	return saved, err
}
