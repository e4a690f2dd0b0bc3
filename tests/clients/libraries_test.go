package clients

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	goopenai "github.com/sashabaranov/go-openai"
	"github.com/stretchr/testify/require"
	"github.com/tmc/langchaingo/llms"
	langchain "github.com/tmc/langchaingo/llms/openai"

	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/resolver"
	"github.com/mcpctl/pulumi-mcpctl/tests/enginetest"
)

const key = "the-callers-key"

// library is one OpenAI library, with its own retries off so that they hide no failure.
type library struct {
	// stream returns the text of a streamed answer.
	stream func(model string) (string, error)
	// callTool offers the tool "weather", and returns the name of the tool that the model called.
	callTool func(model string) (string, error)
}

// libraries returns the Go libraries on HTTPClient, and the Python and TypeScript ones on a running serve.
func libraries(t *testing.T, e *enginetest.Engine) map[string]library {
	client, err := mcpd.New(mcpd.Config{URL: e.Mcpd.URL, Token: e.Mcpd.Token})
	require.NoError(t, err)
	r, err := resolver.New(client, resolver.WithTimeout(time.Minute))
	require.NoError(t, err)
	startServe(t, e)
	built := filepath.Join(e.Root, "dist", "clients")
	require.DirExists(t, built, "run make test-clients")
	return map[string]library{
		"openai-go":   openAIGo(t.Context(), r.HTTPClient()),
		"go-openai":   goOpenAI(t.Context(), r.HTTPClient()),
		"langchaingo": langChainGo(t, r.HTTPClient()),
		"Python":      program(t, e, filepath.Join(built, "venv", "bin", "python"), filepath.Join(built, "client.py")),
		"TypeScript":  program(t, e, "node", filepath.Join(built, "bin", "client.js")),
	}
}

func startServe(t *testing.T, e *enginetest.Engine) {
	e.Env["MCPCTL_TIERS_API_KEY"], e.Env["OPENAI_API_KEY"] = key, key
	cmd := e.Command(t.Context(), "mcpctl-tiers", "serve", "--listen", "127.0.0.1:0", "--timeout", "1m")
	stderr, err := cmd.StderrPipe()
	require.NoError(t, errors.Join(err, cmd.Start()))
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test kills it
	first, err := bufio.NewReader(stderr).ReadString('\n')
	require.NoError(t, err)
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(first)
	require.NotEmpty(t, address, first)
	e.Env["OPENAI_BASE_URL"] = "http://" + address + "/v1"
}

// program drives client.py or client.ts.
func program(t *testing.T, e *enginetest.Engine, interpreter, script string) library {
	cmd := e.Command(t.Context(), interpreter, script)
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	require.NoError(t, errors.Join(inErr, outErr, cmd.Start()))
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test kills it
	results := json.NewDecoder(stdout)
	do := func(action string) func(string) (string, error) {
		return func(model string) (string, error) {
			var result struct{ Text, Error string }
			_, err := fmt.Fprintln(stdin, action, model)
			if err = errors.Join(err, results.Decode(&result)); err == nil && result.Error != "" {
				err = errors.New(result.Error)
			}
			return result.Text, err
		}
	}
	return library{do("stream"), do("tool")}
}

func openAIGo(ctx context.Context, httpClient *http.Client) library {
	client := openai.NewClient(option.WithHTTPClient(httpClient), option.WithAPIKey(key), option.WithMaxRetries(0))
	messages := []openai.ChatCompletionMessageParamUnion{openai.UserMessage("hi")}
	withText := func(err error) error { // its Error method prints only the status
		if refusal, ok := errors.AsType[*openai.Error](err); ok {
			return fmt.Errorf("%w: %s", err, refusal.Message)
		}
		return err
	}
	return library{
		stream: func(model string) (text string, _ error) {
			stream := client.Chat.Completions.NewStreaming(ctx, openai.ChatCompletionNewParams{Model: model, Messages: messages})
			for stream.Next() {
				for _, choice := range stream.Current().Choices {
					text += choice.Delta.Content
				}
			}
			return text, withText(stream.Err())
		},
		callTool: func(model string) (string, error) {
			reply, err := client.Chat.Completions.New(ctx, openai.ChatCompletionNewParams{
				Model: model, Messages: messages,
				Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "weather"})},
			})
			if err != nil {
				return "", withText(err)
			}
			return reply.Choices[0].Message.ToolCalls[0].Function.Name, nil
		},
	}
}

func goOpenAI(ctx context.Context, httpClient *http.Client) library {
	config := goopenai.DefaultConfig(key)
	config.HTTPClient = httpClient
	client, messages := goopenai.NewClientWithConfig(config), []goopenai.ChatCompletionMessage{{Role: "user", Content: "hi"}}
	return library{
		stream: func(model string) (text string, _ error) {
			stream, err := client.CreateChatCompletionStream(ctx, goopenai.ChatCompletionRequest{Model: model, Messages: messages})
			if err != nil {
				return "", err
			}
			defer func() { _ = stream.Close() }()
			for {
				chunk, err := stream.Recv()
				if errors.Is(err, io.EOF) {
					return text, nil
				} else if err != nil {
					return text, err
				}
				for _, choice := range chunk.Choices {
					text += choice.Delta.Content
				}
			}
		},
		callTool: func(model string) (string, error) {
			reply, err := client.CreateChatCompletion(ctx, goopenai.ChatCompletionRequest{
				Model: model, Messages: messages, Tools: []goopenai.Tool{{Type: "function", Function: &goopenai.FunctionDefinition{Name: "weather"}}},
			})
			if err != nil {
				return "", err
			}
			return reply.Choices[0].Message.ToolCalls[0].Function.Name, nil
		},
	}
}

func langChainGo(t *testing.T, httpClient *http.Client) library {
	client, err := langchain.New(langchain.WithHTTPClient(httpClient), langchain.WithToken(key))
	require.NoError(t, err)
	messages := []llms.MessageContent{llms.TextParts(llms.ChatMessageTypeHuman, "hi")}
	return library{
		stream: func(model string) (text string, _ error) {
			_, err := client.GenerateContent(t.Context(), messages, llms.WithModel(model), llms.WithStreamingFunc(func(_ context.Context, chunk []byte) error {
				text += string(chunk)
				return nil
			}))
			return text, err
		},
		callTool: func(model string) (string, error) {
			reply, err := client.GenerateContent(t.Context(), messages, llms.WithModel(model),
				llms.WithTools([]llms.Tool{{Type: "function", Function: &llms.FunctionDefinition{Name: "weather"}}}))
			if err != nil {
				return "", err
			}
			return reply.Choices[0].ToolCalls[0].FunctionCall.Name, nil
		},
	}
}
