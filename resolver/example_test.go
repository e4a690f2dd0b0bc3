package resolver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"strings"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
)

// homelab stands in for a real mcpd. A service calls resolver.FromEnv instead.
func homelab() (r *resolver.Resolver, stop func()) {
	server := mcpdtest.Start("deepseek-v4-flash")
	server.Put(mcpdtest.Row{Name: "vllm-current", Tier: "fast", Model: "deepseek-v4-flash"})
	client, err := mcpd.New(mcpd.Config{URL: server.URL, Token: server.Token})
	if err == nil {
		r, err = resolver.New(client, resolver.WithGatePin(""))
	}
	if err != nil {
		log.Fatal(err)
	}
	return r, server.Close
}

func ExampleResolver_Resolve() {
	r, stop := homelab()
	defer stop()

	for _, tier := range []resolver.Tier{resolver.Fast, resolver.Heavy} {
		if got := r.Resolve(context.Background(), tier); got.Found {
			fmt.Println(got.Name, got.Model)
		} else {
			fmt.Println(got.Reason)
		}
	}
	// Output:
	// vllm-current deepseek-v4-flash
	// the heavy tier is empty: no row that this token may view has that tier
}

func ExampleResolver_Infer() {
	r, stop := homelab()
	defer stop()

	answer, err := r.Infer(context.Background(), resolver.Fast, mcpd.Prompt("Say hello."))
	fmt.Println(answer.Text, err)
	// Output: An answer from deepseek-v4-flash. <nil>
}

func ExampleResolver_Gate() {
	r, stop := homelab()
	defer stop()

	for _, llmProvider := range []string{"", "my-laptop", "none"} {
		choice := r.Gate(context.Background(), llmProvider)
		fmt.Printf("%q, decided by %s\n", choice.Name, choice.DecidedBy)
	}
	// Output:
	// "vllm-current", decided by the fast tier
	// "my-laptop", decided by the project's llmProvider
	// "", decided by the project's llmProvider
}

func ExamplePick() {
	choice := resolver.Pick([]mcpd.Row{
		{Name: "anthropic-fallback", Tier: resolver.Heavy},
		{Name: "my-laptop", Tier: resolver.Heavy, Kind: "virtual"},
		{Name: "vllm-think", Tier: resolver.Heavy},
	}, resolver.Heavy, []string{"vllm-think"})
	fmt.Println(choice.Name, choice.Skipped)
	// Output: vllm-think [{anthropic-fallback vllm-think is preferred} {my-laptop it is virtual}]
}

// An OpenAI library takes this client as its own, as in openai.NewClient(option.WithHTTPClient(r.HTTPClient())).
func ExampleResolver_HTTPClient() {
	r, stop := homelab()
	defer stop()

	resp, err := r.HTTPClient().Post("https://any.example/v1/chat/completions", "application/json",
		strings.NewReader(`{"model": "fast", "messages": [{"role": "user", "content": "Say hello."}]}`))
	if err != nil {
		panic(err)
	}
	defer func() { _ = resp.Body.Close() }()
	var completion struct{ Model string }
	err = json.NewDecoder(resp.Body).Decode(&completion)
	fmt.Println(completion.Model, err)
	// Output: deepseek-v4-flash <nil>
}
