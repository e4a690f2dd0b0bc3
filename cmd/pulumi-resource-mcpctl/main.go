// Command pulumi-resource-mcpctl is the Pulumi plugin. The engine starts it.
package main

import "github.com/mcpctl/pulumi-mcpctl/provider"

func main() { provider.Main() }
