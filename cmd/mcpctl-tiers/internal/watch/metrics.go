package watch

import (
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
	maxAgeMetric    = prometheus.NewDesc("mcpctl_watch_max_check_age_seconds", "A latest check that is older than this means that the watch has stalled.", nil, nil)
)

// Describe is for prometheus.Collector.
func (w *watcher) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{upMetric, infoMetric, latencyMetric, lastCheckMetric, maxAgeMetric} {
		descs <- desc
	}
}

// Collect makes the metrics anew from the latest checks, so that no series outlives its row or its cause.
func (w *watcher) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	gauge(maxAgeMetric, w.maxAge().Seconds())
	for _, tier := range tiers.Both {
		c, up := w.latestOf(tier), 0.0
		if c.OK {
			up = 1
		}
		gauge(upMetric, up, string(tier))
		gauge(infoMetric, 1, string(tier), c.Name, c.Model, c.Cause)
		if c.Name != "" {
			gauge(latencyMetric, c.Latency.Seconds(), string(tier))
		}
		if !c.at.IsZero() {
			gauge(lastCheckMetric, float64(c.at.UnixMilli())/1000, string(tier))
		}
	}
}
