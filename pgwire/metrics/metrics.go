// Package metrics gives Prometheus the totals of pgpress's connections.
//
// It is apart from package pgwire so that other programs do not link Prometheus.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pgpress/pgpress/pgwire"
)

// NewCollector returns a collector that reads totals at each scrape. To tell several
// apart in one registry, register each through prometheus.WrapRegistererWith.
func NewCollector(totals *pgwire.Totals) prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collect(out, totals.Stats()) })
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("pgpress_"+name, help, labels, nil)
}

var (
	open       = describe("wrapped_connections_open", "Open connections that pgpress has wrapped, compressed or not.")
	logins     = describe("logins_total", "Connections that have logged in.", "compressed")
	formats    = describe("format_logins_total", "Connections that have logged in with a format in force.", "format")
	extensions = describe("extension_logins_total", "Connections that have logged in with an extension in force.", "extension")
	plain      = describe("plain_connections_total", "Connections that were not compressed.", "reason")
	plainBytes = describe("plain_bytes_total", "What the connections would have carried without compression, inside any TLS.", "direction")
	wireBytes  = describe("wire_bytes_total", "What the connections have carried, inside any TLS.", "direction")
	damaged    = describe("damaged_wrappers_total", "Wrappers that arrived damaged, each of which ended its connection.", "direction")
)

func collect(out chan<- prometheus.Metric, stats pgwire.TotalStats) {
	count := func(metric *prometheus.Desc, byLabel map[string]int64) {
		for label, n := range byLabel {
			out <- prometheus.MustNewConstMetric(metric, prometheus.CounterValue, float64(n), label)
		}
	}
	var compressed int64
	for _, n := range stats.Formats {
		compressed += n
	}
	out <- prometheus.MustNewConstMetric(open, prometheus.GaugeValue, float64(stats.Open))
	count(logins, map[string]int64{"true": compressed, "false": stats.Logins - compressed})
	count(formats, stats.Formats)
	count(extensions, stats.Extensions)
	count(plain, stats.Plain)
	count(plainBytes, map[string]int64{"to_client": stats.ToClient.PlainBytes, "to_server": stats.ToServer.PlainBytes})
	count(wireBytes, map[string]int64{"to_client": stats.ToClient.WireBytes, "to_server": stats.ToServer.WireBytes})
	count(damaged, map[string]int64{"to_client": stats.ToClient.Damaged, "to_server": stats.ToServer.Damaged})
}
