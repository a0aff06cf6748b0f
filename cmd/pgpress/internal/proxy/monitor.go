package proxy

import (
	"context"
	"fmt"
	"net"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/pgwire/metrics"
)

// Monitor serves /metrics for Prometheus, /healthz, which fails once the Proxy
// drains, and /readyz, which also fails while the upstream is unreachable. The
// metrics include those of the given collectors.
func (p *Proxy) Monitor(more ...prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(more...)
	registry.MustRegister(metrics.NewCollector(p.cfg.totals))
	registry.MustRegister(prometheus.CollectorFunc(p.collect), collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.Handle("GET /healthz", p.check(func(context.Context) error { return nil }))
	mux.Handle("GET /readyz", p.check(p.Probe))
	return mux
}

func (p *Proxy) check(test func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if p.draining.Err() != nil {
			http.Error(w, "draining", http.StatusServiceUnavailable)
			return
		}
		if err := test(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

// Probe fails unless one of the upstream's hosts accepts a connection. It sends
// nothing, so that PostgreSQL logs nothing.
func (p *Proxy) Probe(ctx context.Context) error {
	var err error
	for _, h := range p.upstream.Load().Hosts {
		if err = p.probe(ctx, h); err == nil {
			return nil
		}
	}
	return errUpstreamDown(err)
}

func (p *Proxy) probe(ctx context.Context, h *conninfo.Host) error {
	// A health check may give up sooner than ssh can log in again, and must not end that login.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.dialTimeout())
	defer cancel()
	if h.Remote != nil {
		return p.cfg.Upstream.Tunnel.Probe(ctx, h.Remote.ConnString)
	}
	conn, err := new(net.Dialer).DialContext(ctx, h.Network, h.Address)
	if err != nil {
		return err
	}
	return conn.Close()
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("pgpress_"+name, help, labels, nil)
}

var (
	openMetric   = describe("connections_open", "Client connections that are open.")
	limitMetric  = describe("connections_limit", "The most sessions that may be open.")
	closedMetric = describe("connections_closed_total", "Client connections that have ended.", "outcome")

	accountLabels = []string{"direction", "application", "user", "database"}
	plainMetric   = describe("session_plain_bytes_total", "What direct connections would have carried, TLS included.", accountLabels...)
	wireMetric    = describe("session_wire_bytes_total", "What the compressed leg has carried, TLS included.", accountLabels...)

	memoryLimitMetric = describe("memory_limit_bytes", "The memory that the sessions may hold together for compression.")
	memoryUsedMetric  = describe("memory_used_bytes", "The memory that the sessions hold for compression.")
	overBudgetMetric  = describe("over_budget_bytes_total", "Plain bytes that were compressed less, or not at all, for lack of memory.", "sent")
)

func (p *Proxy) collect(out chan<- prometheus.Metric) {
	gauge := func(metric *prometheus.Desc, n int64) {
		out <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(n))
	}
	counter := func(metric *prometheus.Desc, n int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(metric, prometheus.CounterValue, float64(n), labels...)
	}
	totals, accounts := p.ledger.read()
	gauge(openMetric, totals.Open)
	gauge(limitMetric, int64(p.cfg.MaxConnections))
	for how, n := range totals.ended {
		counter(closedMetric, n, outcomeNames[how])
	}
	for a, t := range accounts {
		for direction, bytes := range map[string]Bytes{"to_client": t.ToClient, "to_server": t.ToServer} {
			counter(plainMetric, bytes.Plain, direction, a.application, a.user, a.database)
			counter(wireMetric, bytes.Wire, direction, a.application, a.user, a.database)
		}
	}
	memory := p.cfg.budget.Stats()
	gauge(memoryLimitMetric, memory.Limit)
	gauge(memoryUsedMetric, memory.InUse)
	counter(overBudgetMetric, memory.CheaperBytes, "cheaper")
	counter(overBudgetMetric, memory.PlainBytes, "plain")
}
