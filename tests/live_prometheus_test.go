//go:build live && unix

package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpctl/pulumi-mcpctl/mcpd/mcpdtest"
)

func TestLivePrometheusAlertsWhenAModelGoesAway(t *testing.T) {
	const promtool = "promtool"
	e := deployed(t)
	rulesPath := filepath.Join(e.Root, "deploy", "alerts.yaml")
	e.Run(promtool, "check", "rules", rulesPath)
	e.Run(promtool, "test", "rules", filepath.Join(e.Root, "tests", "testdata", "alerts_test.yaml"))

	watch, prometheus := freePort(t), freePort(t)
	e.Mcpd.Put(mcpdtest.Row{Name: "z-ranker", Tier: "fast", Model: newFast})
	e.Mcpd.PutProject(mcpdtest.Project{Name: "agents", LlmProvider: heavy})
	e.Env["MCPCTL_GATE_SELECTION_LLM"] = "z-ranker"
	start(t, e.Command(t.Context(), "mcpctl-tiers", "watch", "--all", "--listen", watch.host(), "--interval", "1s"), watch.url()+"/healthz")
	rules, err := os.ReadFile(rulesPath)
	require.NoError(t, err)
	require.NoError(t, e.Write("alerts.yaml", regexp.MustCompile(`for: \d+m`).ReplaceAllString(string(rules), "for: 2s")))
	require.NoError(t, e.Write("prometheus.yml", "global: {scrape_interval: 1s, evaluation_interval: 1s}\nrule_files: [alerts.yaml]\n"+
		"scrape_configs: [{job_name: tiers, static_configs: [{targets: ['"+watch.host()+"']}]}]\n"))
	start(t, e.Command(t.Context(), "prometheus", "--config.file", "prometheus.yml", "--storage.tsdb.path", "data",
		"--web.listen-address", prometheus.host()), prometheus.url()+"/-/ready")
	alerts := func() string { return get(prometheus.url() + "/api/v1/alerts") }
	quiet := func() bool {
		return strings.Contains(get(prometheus.url()+"/api/v1/query?query=sum(mcpctl_tier_up)"), `"2"`) && strings.Contains(alerts(), `"alerts":[]`)
	}
	eventually(t, quiet, "both tiers never showed as up")

	e.Mcpd.Gateway.Serve(oldFast, newFast, newHeavy)
	eventually(t, func() bool { return strings.Contains(alerts(), `"firing"`) }, "the alert never fired")
	firing := alerts()
	assert.Equal(t, 1, strings.Count(firing, "alertname"), firing)
	assert.Contains(t, firing, "The heavy tier does not answer")
	assert.Contains(t, firing, `Cause unknown_model, row \"vllm-think\", model \"glm-4.6-think\"`)

	lint := exec.Command(promtool, "check", "metrics")
	lint.Stdin = strings.NewReader(get(watch.url() + "/metrics"))
	out, err := lint.CombinedOutput()
	assert.NoError(t, err, "%s", out)

	e.llm("llm", "servedModel: "+newFast, "")
	e.Up()
	eventually(t, quiet, "the alert never cleared")

	const hostile = `{{ "x" }}\`
	e.Mcpd.Remove("z-ranker")
	e.Mcpd.PutProject(mcpdtest.Project{Name: hostile, LlmProvider: "gone"})
	eventually(t, func() bool { return strings.Count(alerts(), `"firing"`) == 2 }, "the alerts of the gate and the project never fired")
	firing = alerts()
	assert.Equal(t, 2, strings.Count(firing, "McpctlRowDown"), firing)
	assert.Contains(t, firing, `The check of row \"z-ranker\" for gate fails`)
	assert.Contains(t, firing, `"used_by":`+strconv.Quote("project:"+hostile))
	e.Mcpd.Put(mcpdtest.Row{Name: "z-ranker", Tier: "fast", Model: newFast})
	e.Mcpd.RemoveProject(hostile)
	eventually(t, quiet, "the alerts of the gate and the project never cleared")
}
