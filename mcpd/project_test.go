package mcpd_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestProjects(t *testing.T) {
	server := mcpdtest.New(t)
	server.PutProject(mcpdtest.Project{Name: "a", LlmProvider: "vllm-think", LlmModel: "m"})
	server.PutProject(mcpdtest.Project{Name: "b"})
	client, err := mcpd.New(mcpd.Config{URL: server.URL, Token: server.Token})
	require.NoError(t, err)
	for _, reading := range []mcpdtest.Reading{mcpdtest.Likely(), mcpdtest.Other()} {
		server.SetReading(reading)
		projects, err := client.Projects(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []mcpd.Project{{Name: "a", LlmProvider: "vllm-think", LlmModel: "m"}, {Name: "b"}}, projects)
	}

	for body, want := range map[string]string{
		`{"data": []}`: "expected a JSON array of projects", `[{"id": "x"}]`: "a project has no name", `[{"name": "a", "llmModel": 1}]`: "llmModel",
		"[" + strings.Repeat(`{"name":"a"},`, mcpd.MaxRows) + `{"name":"a"}]`: "more than the limit of 50000 projects",
	} {
		server.Inject(mcpdtest.Fault{Times: 1, Status: 200, Body: body})
		_, err := client.Projects(t.Context())
		require.ErrorContains(t, err, want)
		assert.Equal(t, mcpd.BadReply, mcpd.KindOf(err))
	}

	server.Grant(server.Token, mcpdtest.View, mcpdtest.Edit, mcpdtest.Run)
	_, err = client.Projects(t.Context())
	assert.Equal(t, mcpd.Forbidden, mcpd.KindOf(err))
}
