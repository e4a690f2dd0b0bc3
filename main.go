// This is the plugin again, for PulumiPlugin.yaml: Pulumi compiles the folder that holds that file.
package main

import "github.com/mcpctl/pulumi-mcpctl/provider"

func main() { provider.Main() }
