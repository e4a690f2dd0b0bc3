// This is the plugin again, for PulumiPlugin.yaml: Pulumi compiles the folder that holds that file.
package main

import "github.com/mcpctl/pulumi-mcpctl/internal/plugin"

func main() { plugin.Main() }
