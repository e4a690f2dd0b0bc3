// Command pulumi-resource-mcpctl is the Pulumi plugin. The engine starts it.
package main

import "github.com/mcpctl/pulumi-mcpctl/internal/plugin"

func main() { plugin.Main() }
