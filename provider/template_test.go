package provider

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExpand(t *testing.T) {
	for _, c := range [][3]string{
		{"{served}", "deepseek-v4-flash", "deepseek-v4-flash"},
		{"{family}-think", "deepseek-v4-flash", "deepseek-v4-think"},
		{"{family}-think", "solo", "solo-think"},
		{"{ Family }/{SERVED}", "a-$1", "a/a-$1"},
		{"literal", "", "literal"},
	} {
		got, err := expand(c[0], c[1])
		require.NoError(t, err)
		assert.Equal(t, c[2], got)
	}
	for _, template := range []string{"{servd}", "{served", "served}", "{}", "{{served}}"} {
		_, err := expand(template, "m")
		assert.ErrorContains(t, err, "expected no placeholder but", template)
	}
	_, err := expand("{family}", "")
	assert.ErrorIs(t, err, errNoServedModel)
}
