package proxy

import "github.com/prometheus/client_golang/prometheus"

var (
	memoryLimitMetric = describe("memory_limit_bytes", "The memory that the encoders may hold together.")
	memoryUsedMetric  = describe("memory_used_bytes", "The memory that the encoders hold.")
	overBudgetMetric  = describe("over_budget_bytes_total", "Plain bytes that were compressed less, or not at all, for lack of memory.", "sent")
)

func (p *Proxy) collectMemory(out chan<- prometheus.Metric) {
	stats := p.cfg.budget.Stats()
	out <- prometheus.MustNewConstMetric(memoryLimitMetric, prometheus.GaugeValue, float64(stats.Limit))
	out <- prometheus.MustNewConstMetric(memoryUsedMetric, prometheus.GaugeValue, float64(stats.InUse))
	out <- prometheus.MustNewConstMetric(overBudgetMetric, prometheus.CounterValue, float64(stats.CheaperBytes), "cheaper")
	out <- prometheus.MustNewConstMetric(overBudgetMetric, prometheus.CounterValue, float64(stats.PlainBytes), "plain")
}
