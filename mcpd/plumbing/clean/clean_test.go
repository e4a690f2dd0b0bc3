package clean_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/plumbing/clean"
)

func TestEveryWayToTypeAnAddressGivesOneForm(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		oneOf := func(values ...string) string { return values[r.IntN(len(values))] }
		host, path := oneOf("gw.example", "[::1]:4000", "10.0.0.1:8080", "v1"), oneOf("", "/LLM", "/a%2Fb", "/v10")
		typed := oneOf("", " ") + oneOf("http", "HTTP") + "://" + host + path + oneOf("", "/", "/v1", "/v1/", "//v1//", "/V1") + oneOf("", "\r\n")
		got, err := clean.Address(typed)
		require.NoError(t, err, typed)
		require.Equal(t, "http://"+host+path, got, typed)
	}
	for _, typed := range []string{"", "gw:4000", "ftp://gw", "http://", "http://a b", "http://gw?key=1", "http://gw:port"} {
		_, err := clean.Address(typed)
		assert.ErrorContains(t, err, "expected an address", typed)
	}
}
