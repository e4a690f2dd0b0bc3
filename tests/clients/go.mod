// A module of its own, so that these libraries stay out of the modules that users import.
module github.com/mcpctl/pulumi-mcpctl/tests/clients

go 1.26.6

require (
	github.com/mcpctl/pulumi-mcpctl v0.0.0
	github.com/mcpctl/pulumi-mcpctl/mcpd v0.0.0
	github.com/mcpctl/pulumi-mcpctl/resolver v0.0.0
	github.com/openai/openai-go/v3 v3.105.0
	github.com/sashabaranov/go-openai v1.44.0
	github.com/stretchr/testify v1.12.1
	github.com/tmc/langchaingo v0.1.18
)

require (
	github.com/cenkalti/backoff/v5 v5.0.3 // indirect
	github.com/coder/websocket v1.8.15 // indirect
	github.com/dlclark/regexp2 v1.12.0 // indirect
	github.com/google/uuid v1.6.0 // indirect
	github.com/pkoukk/tiktoken-go v0.1.6 // indirect
	github.com/tidwall/gjson v1.20.1 // indirect
	github.com/tidwall/match v1.1.1 // indirect
	github.com/tidwall/pretty v1.2.1 // indirect
	github.com/tidwall/sjson v1.2.5 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/text v0.44.0 // indirect
)

replace (
	github.com/mcpctl/pulumi-mcpctl => ../..
	github.com/mcpctl/pulumi-mcpctl/mcpd => ../../mcpd
	github.com/mcpctl/pulumi-mcpctl/resolver => ../../resolver
)
