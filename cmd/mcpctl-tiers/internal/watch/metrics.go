package watch

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mcpctl/pulumi-mcpctl/cmd/mcpctl-tiers/internal/tiers"
)

func tierMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("mcpctl_tier_"+name, help, append([]string{"tier"}, labels...), nil)
}

var (
	upMetric        = tierMetric("up", "1 if the tier's row answered the latest check, and else 0.")
	infoMetric      = tierMetric("info", "The row and the model of the latest check, and its cause: ok, or why the tier is down.", "row", "model", "cause")
	latencyMetric   = tierMetric("probe_duration_seconds", "How long the latest check's inference took. Absent when there was no row to ask.")
	lastCheckMetric = tierMetric("last_check_timestamp_seconds", "When the latest check ended. Absent until the first has.")
	rowUpMetric     = prometheus.NewDesc("mcpctl_row_up", "1 if a row that the gate or a project uses, or that could fill a tier, answered the latest check, and else 0.", []string{"row", "used_by"}, nil)
	maxAgeMetric    = prometheus.NewDesc("mcpctl_watch_max_check_age_seconds", "A latest check that is older than this means that the watch has stalled.", nil, nil)
)

// Describe is for prometheus.Collector.
func (w *watcher) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{upMetric, infoMetric, latencyMetric, lastCheckMetric, rowUpMetric, maxAgeMetric} {
		descs <- desc
	}
}

// Collect makes the metrics anew from the latest checks, so that no series outlives its row or its cause.
func (w *watcher) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	gauge(maxAgeMetric, w.maxAge().Seconds())
	ofTiers, rest := w.latest()
	for i, c := range ofTiers {
		tier := string(tiers.Both[i])
		gauge(upMetric, up(c), tier)
		gauge(infoMetric, 1, tier, c.Name, c.Model, c.Cause)
		if c.Name != "" {
			gauge(latencyMetric, c.Latency.Seconds(), tier)
		}
		if !c.Ended.IsZero() {
			gauge(lastCheckMetric, float64(c.Ended.UnixMilli())/1000, tier)
		}
	}
	rows := map[[2]string]float64{}
	for _, c := range rest {
		for _, user := range usedBy(c) {
			// Two projects may have one name, and Prometheus refuses a scrape that repeats a series.
			labels := [2]string{strings.ToValidUTF8(c.Name, "?"), user}
			if _, repeated := rows[labels]; !repeated || !c.OK {
				rows[labels] = up(c)
			}
		}
	}
	for labels, value := range rows {
		gauge(rowUpMetric, value, labels[:]...)
	}
}

func up(c tiers.Check) float64 {
	if c.OK {
		return 1
	}
	return 0
}

// usedBy gives the values of the used_by label. A gate with no row has none: its tier is down, or ranking is turned off.
func usedBy(c tiers.Check) (values []string) {
	for _, project := range c.Projects {
		values = append(values, c.Check+":"+project)
	}
	if c.Check != tiers.Project && (c.Check != tiers.Gate || c.Name != "") {
		values = append(values, c.Check)
	}
	return values
}
