package mcpd_test

import (
	"context"
	"fmt"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

// A row that names a model which is no longer served fails only when it is called.
func ExampleClient_Try() {
	server := mcpdtest.Start("glm-4.6-reap")
	defer server.Close()
	server.Put(mcpdtest.Row{Name: "vllm-current", Tier: "fast", Model: "glm-4.6-reap"})

	client, err := mcpd.New(mcpd.Config{URL: server.URL, Token: server.Token})
	if err != nil {
		panic(err)
	}
	reply, err := client.Try(context.Background(), "vllm-current", mcpd.Ping())
	fmt.Println(reply.Model, err)
	server.Gateway.Serve("deepseek-v4-flash")
	_, err = client.Try(context.Background(), "vllm-current", mcpd.Ping())
	fmt.Println(mcpd.KindOf(err))
	// Output:
	// glm-4.6-reap <nil>
	// unknown_model
}
