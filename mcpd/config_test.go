package mcpd_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
)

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
			got, err := c.given.WithFallbacks()
			if c.err != "" {
				require.ErrorContains(t, err, c.err)
				assert.NotContains(t, err.Error(), "from-file")
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, got)
		})
	}
}
