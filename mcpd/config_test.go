package mcpd_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// recorder notes where a list was sent, and with which token.
type recorder mcpd.Config

func (s *recorder) RoundTrip(r *http.Request) (*http.Response, error) {
	s.URL, s.Token = strings.TrimSuffix(r.URL.String(), "/api/v1/llms"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("[]"))}, nil
}

func TestANewLoginIsPickedUp(t *testing.T) {
	server, home := mcpdtest.New(t), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("MCPD_URL", "")
	require.NoError(t, os.Mkdir(filepath.Join(home, ".mcpctl"), 0o700))
	logIn := func(url, token string) {
		require.NoError(t, os.WriteFile(filepath.Join(home, ".mcpctl", "credentials"), []byte(`{"mcpdUrl":"`+url+`","token":"`+token+`"}`), 0o600))
	}
	list := func(client *mcpd.Client) mcpd.Kind {
		server.ClearLog()
		_, err := client.List(t.Context())
		return mcpd.KindOf(err)
	}
	logIn(server.URL, "expired")
	t.Setenv("MCPD_TOKEN", "expired")
	fromVariable, err := mcpd.FromEnv(mcpd.Config{})
	require.NoError(t, err)
	t.Setenv("MCPD_TOKEN", "")
	fromFile, err := mcpd.FromEnv(mcpd.Config{})
	require.NoError(t, err)

	assert.Equal(t, mcpd.TokenRefused, list(fromFile))
	assert.Len(t, server.Requests(), 1, "the same token is not tried twice")
	logIn("http://another.example", server.Token)
	assert.Equal(t, mcpd.TokenRefused, list(fromFile), "a login to another server")
	logIn(server.URL, server.Token)
	assert.Empty(t, list(fromFile))
	assert.Equal(t, mcpd.TokenRefused, list(fromVariable), "a token that was given is never replaced")
}

func TestFallbacks(t *testing.T) {
	const file = `{"mcpdUrl": "http://file.example:3100/", "token": "from-file\n", "user": "x"}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(file)
	require.NoError(t, err)
	fromFile := mcpd.Config{URL: "http://file.example:3100", Token: "from-file"}
	for name, c := range map[string]struct {
		given, want           mcpd.Config
		url, token, file, err string
	}{
		"settings win":                {given: mcpd.Config{URL: "http://a", Token: "t"}, url: "http://b", token: "u", file: "corrupt", want: mcpd.Config{URL: "http://a", Token: "t"}},
		"then the environment":        {url: " http://B/api/v1/ ", token: "Bearer u\r\n", file: file, want: mcpd.Config{URL: "http://b", Token: "u"}},
		"then the file":               {url: " ", file: file, want: fromFile},
		"its token for its address":   {url: "HTTP://File.example:3100/v1", file: file, want: fromFile},
		"and for no other":            {url: "http://file.example:3101", file: file, want: mcpd.Config{URL: "http://file.example:3101"}},
		"nor with no address":         {url: "http://a", file: `{"token": "from-file"}`, want: mcpd.Config{URL: "http://a"}},
		"a host named api":            {url: "http://api", want: mcpd.Config{URL: "http://api"}},
		"a byte order mark":           {file: "\ufeff" + file + "\r\n", want: fromFile},
		"UTF-16":                      {file: utf16, want: fromFile},
		"no address":                  {token: "t", err: "set MCPD_URL"},
		"no scheme":                   {url: "mcpd:3100", err: "MCPD_URL: expected an address such as"},
		"a token of two lines":        {url: "http://a", token: "from-file\nX-Other: 1", err: "MCPD_TOKEN: expected one word"},
		"a corrupt file":              {file: `{"token": "from-file"`, err: "credentials: expected a JSON object"},
		"a bad address in the file":   {file: `{"mcpdUrl": "nope"}`, err: "credentials: mcpdUrl: expected an address"},
		"a password in the address":   {url: "http://me:from-file@a", err: "no user, password"},
		"a wrong type in the file":    {file: `{"mcpdUrl": 3100}`, err: "mcpdUrl"},
		"a file that names no server": {file: `{}`, err: "address is not set"},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			t.Setenv("HOME", home)
			t.Setenv("MCPD_URL", c.url)
			t.Setenv("MCPD_TOKEN", c.token)
			if c.file != "" {
				require.NoError(t, os.Mkdir(filepath.Join(home, ".mcpctl"), 0o700))
				require.NoError(t, os.WriteFile(filepath.Join(home, ".mcpctl", "credentials"), []byte(c.file), 0o600))
			}
			var sent recorder
			c.given.Transport = &sent
			client, err := mcpd.FromEnv(c.given)
			if c.err != "" {
				require.ErrorContains(t, err, c.err)
				assert.NotContains(t, err.Error(), "from-file")
				return
			}
			require.NoError(t, err)
			_, err = client.List(t.Context())
			require.NoError(t, err)
			assert.Equal(t, c.want, mcpd.Config(sent))
		})
	}
}
