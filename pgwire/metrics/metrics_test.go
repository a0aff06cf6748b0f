package metrics_test

import (
	"fmt"
	"net"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pgpress/pgpress/pgwire"
	"github.com/pgpress/pgpress/pgwire/metrics"
)

func ExampleNewCollector() {
	totals := new(pgwire.Totals)
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.NewCollector(totals))

	// A client leaves without a word.
	_, raw := net.Pipe()
	pgwire.Server(raw, &pgwire.Config{Totals: totals}).Close()

	page := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
	for line := range strings.Lines(page.Body.String()) {
		if strings.HasPrefix(line, "pgpress_plain_connections_total") {
			fmt.Print(line)
		}
	}
	// Output:
	// pgpress_plain_connections_total{reason="cancel_request"} 0
	// pgpress_plain_connections_total{reason="declined"} 0
	// pgpress_plain_connections_total{reason="no_login"} 1
	// pgpress_plain_connections_total{reason="not_offered"} 0
	// pgpress_plain_connections_total{reason="own_tls"} 0
	// pgpress_plain_connections_total{reason="unconfirmed"} 0
	// pgpress_plain_connections_total{reason="unsupported"} 0
}
