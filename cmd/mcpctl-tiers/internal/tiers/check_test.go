package tiers_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/tiers"
	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/tiers/tierstest"
	"github.com/mcpctl/pulumi-mcpctl/mcpd"
	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestCheckOfOneProject(t *testing.T) {
	for name, c := range map[string]struct {
		row, model   string
		ignoresModel bool
		probes       int
		fails        string
	}{
		"no pin":                       {probes: 2},
		"none":                         {row: " None", model: "retired", probes: 2},
		"a tier's row":                 {row: " vllm-think\n", model: "think", probes: 2},
		"a virtual row":                {row: "laptop", probes: 3},
		"a model that is served":       {model: "think", probes: 3},
		"a retired model":              {row: "vllm-think", model: "retired", probes: 4, fails: "That model is the llmModel of the project \"p\\x1b\"\n  Fix: unset llmModel"},
		"a retired model, and no row":  {model: "retired", probes: 4, fails: `vllm-current (model "retired") does not answer`},
		"an mcpd that ignores a model": {model: "retired", ignoresModel: true, probes: 3},
		"a missing row":                {row: "go\x1bne/../x", probes: 4, fails: "It is the llmProvider of the project \"p\\x1b\"\n  Fix: point llmProvider"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				connected, server := tierstest.New(t)
				reading := mcpdtest.Likely()
				reading.IgnoreRequestModel = c.ignoresModel
				server.SetReading(reading)
				server.Put(mcpdtest.Row{Name: "laptop", Tier: "fast", Model: "flash", Kind: "virtual"})
				server.PutProject(mcpdtest.Project{Name: "p\x1b", LlmProvider: c.row, LlmModel: c.model})
				_, err := connected.Check(t.Context(), true)
				if assert.Len(t, server.Requests(mcpdtest.Infer), c.probes); c.fails == "" {
					require.NoError(t, err)
					return
				}
				require.ErrorContains(t, err, c.fails)
				assert.NotContains(t, err.Error(), "\x1b")
				_, err = connected.Check(t.Context(), false)
				assert.NoError(t, err, "only --all looks at projects")
			})
		})
	}
}

func TestManyProjectsCostOneRequestAndOneProbeForEachDistinctPin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connected, server := tierstest.New(t)
		for i := range 1000 {
			server.PutProject(mcpdtest.Project{Name: fmt.Sprint("p", i), LlmProvider: []string{"vllm-current", "vllm-think"}[i%2], LlmModel: "flash"})
		}
		report, err := connected.Check(t.Context(), true)
		require.NoError(t, err)
		assert.Len(t, server.Requests(), 5, "two lists, two tiers and one other model")
		require.Len(t, report.Checks, 5)
		assert.Len(t, report.Checks[4].Projects, 500)
	})
}

func TestProjectsThatCannotBeRead(t *testing.T) {
	tooMany := "[" + strings.Repeat(`{"name":"p"},`, mcpd.MaxRows) + `{"name":"p"}]`
	for want, fault := range map[string]mcpdtest.Fault{
		"view:projects": {Status: 403}, "HTTP 404": {Status: 404}, "expected a JSON array": {Status: 200, Body: `{"items":[]}`},
		"more than the limit": {Status: 200, Body: tooMany}, "cannot list the projects": {Status: 503},
	} {
		synctest.Test(t, func(t *testing.T) {
			connected, server := tierstest.New(t)
			fault.Op = mcpdtest.ListProjects
			server.Inject(fault)
			report, err := connected.Check(t.Context(), true)
			if fault.Status == 503 {
				assert.ErrorContains(t, err, want)
				assert.Equal(t, tiers.Projects, report.Checks[3].Check)
				return
			}
			require.NoError(t, err)
			require.Len(t, report.Notes, 1)
			assert.Contains(t, report.Notes[0], want)
		})
	}
}
