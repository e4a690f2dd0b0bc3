module github.com/mcpctl/pulumi-mcpctl/mcpd

go 1.25.0

// The lowest versions that work, so that importing this module raises none of a service's own.
require (
	github.com/cenkalti/backoff/v5 v5.0.0
	github.com/stretchr/testify v1.7.1
	golang.org/x/text v0.3.0
)

require (
	github.com/davecgh/go-spew v1.1.0 // indirect
	github.com/pmezard/go-difflib v1.0.0 // indirect
	gopkg.in/yaml.v3 v3.0.0-20200313102051-9f266ea9e77c // indirect
)
