package swap_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/provider/internal/swap"
)

func TestExpand(t *testing.T) {
	for _, c := range [][3]string{
		{"{served}", "deepseek-v4-flash", "deepseek-v4-flash"},
		{"{family}-think", "deepseek-v4-flash", "deepseek-v4-think"},
		{"{family}-think", "solo", "solo-think"},
		{"{ Family }/{SERVED}", "a-$1", "a/a-$1"},
		{"spelt-out", "", "spelt-out"},
	} {
		got, err := swap.Expand(c[0], c[1])
		require.NoError(t, err)
		assert.Equal(t, c[2], got)
	}
	for _, template := range []string{"{servd}", "{served", "served}", "{}", "{{served}}"} {
		_, err := swap.Expand(template, "m")
		assert.ErrorContains(t, err, "expected no placeholder but", template)
	}
	_, err := swap.Expand("{family}", "")
	assert.ErrorIs(t, err, swap.ErrNoServedModel)
}
