package main

import (
	"path/filepath"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/tests/enginetest"
)

func TestFirstDeployThenTargetedSwap(t *testing.T) {
	e, ctx := enginetest.New(t), t.Context()
	cli, err := auto.NewPulumiCommand(&auto.PulumiCommandOptions{Root: filepath.Dir(e.Bin)})
	require.NoError(t, err)
	stack, err := auto.NewStackInlineSource(ctx, "dev", "llm-target", program,
		auto.Pulumi(cli), auto.WorkDir(e.Project), auto.EnvVars(e.Environ()))
	require.NoError(t, err)
	up := func(config auto.ConfigMap, options ...optup.Option) (map[string]any, error) {
		require.NoError(t, stack.SetAllConfig(ctx, config))
		result, err := stack.Up(ctx, options...)
		outputs := map[string]any{}
		for name, output := range result.Outputs {
			outputs[name] = output.Value
		}
		return outputs, err
	}

	_, err = up(auto.ConfigMap{"gatewayUrl": {Value: e.Mcpd.Gateway.URL}})
	require.ErrorContains(t, err, "set servedModel or servedMatch", "the gateway serves several models")

	outputs, err := up(auto.ConfigMap{"servedMatch": {Value: "*-reap"}})
	require.NoError(t, err)
	assert.Equal(t, enginetest.Exports("glm-4.6-reap", "glm-4.6-think"), outputs)

	e.Mcpd.ClearLog()
	outputs, err = up(auto.ConfigMap{"servedModel": {Value: "deepseek-v4-flash"}},
		optup.Target([]string{"**mcpctl:index:Llm::llm"}))
	require.NoError(t, err)
	assert.Equal(t, enginetest.Exports("deepseek-v4-flash", "deepseek-v4-think"), outputs)
	assert.Equal(t, []string{"update vllm-current", "update vllm-think"}, e.RealWrites())
}
