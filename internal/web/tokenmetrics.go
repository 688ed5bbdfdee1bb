package web

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/incrd/incrd/internal/issuer"
)

var (
	tokenIDs = prometheus.NewDesc("incrd_token_ids_issued_total",
		"IDs given to this node's clients with a named token.", []string{"token"}, nil)
	tokenRefusals = prometheus.NewDesc("incrd_token_refusals_total",
		"Commands of a named token that were answered with REFUSED or NOPERM.", []string{"token", "error"}, nil)
	tokenLastUse = prometheus.NewDesc("incrd_token_last_used_timestamp_seconds",
		"When this node last had a request with the secret of a named token; 0 if it has had none.", []string{"token", "id"}, nil)
)

// A tokenCollector has the only series that come and go. The issuer bounds their number.
type tokenCollector struct{ issuer *issuer.Issuer }

func (tokenCollector) Describe(out chan<- *prometheus.Desc) {
	out <- tokenIDs
	out <- tokenRefusals
	out <- tokenLastUse
}

func (c tokenCollector) Collect(out chan<- prometheus.Metric) {
	for _, use := range c.issuer.TokenUses() {
		out <- prometheus.MustNewConstMetric(tokenIDs, prometheus.CounterValue, float64(use.IDs), use.Name)
		out <- prometheus.MustNewConstMetric(tokenRefusals, prometheus.CounterValue, float64(use.Refused), use.Name, "refused")
		out <- prometheus.MustNewConstMetric(tokenRefusals, prometheus.CounterValue, float64(use.Denied), use.Name, "noperm")
		for id, unix := range use.LastUsed {
			out <- prometheus.MustNewConstMetric(tokenLastUse, prometheus.GaugeValue, float64(unix), use.Name, id)
		}
	}
}
