//go:build slow && unix

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

var logConnections = pgtest.Options{Settings: map[string]string{"log_connections": "on"}}

// startServe runs serve alone in front of the database, and returns its address.
func (db *database) startServe(flags ...string) (serve *process, addr string) {
	db.t.Helper()
	serve = db.start(pgpress, append([]string{"serve", "--upstream", db.Addr(), "--listen=127.0.0.1:0"}, flags...)...)
	return serve, serve.await(&serve.stderr, `listening.*?(127\.0\.0\.1:\d+)\D`)[1]
}

func freeAddr(t *testing.T) string {
	port, err := pgtest.FreePort()
	pgtest.Check(t, err)
	return net.JoinHostPort(pgtest.Host, strconv.Itoa(port))
}

// issue writes NAME.crt and NAME.key where the cluster's owner can use them.
func (db *database) issue(name string) {
	db.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
		"-subj", "/CN="+name, "-out", name+".crt", "-keyout", name+".key")
}

// checkRefused fails unless psql shows the reason, and the database sees no connection.
func (db *database) checkRefused(target, reason string) {
	db.t.Helper()
	arrivals := func() int { return len(regexp.MustCompile("connection received").FindAllString(db.Log(), -1)) }
	before := arrivals()
	psql := db.start("psql", "-X", "-c", "SELECT 1", target)
	psql.await(&psql.stderr, reason)
	if status, after := psql.status(), arrivals(); status == 0 || before == 0 || after != before {
		db.t.Errorf("psql exited with %d, and the database's connections went from %d to %d", status, before, after)
	}
}

func TestClientCertificates(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, logConnections)
	for _, name := range []string{"proxy", "alice", "bob"} {
		db.issue(name)
	}
	trust := func(name string) {
		text, err := os.ReadFile(filepath.Join(db.Dir, name+".crt"))
		pgtest.Check(t, err)
		db.writeFile("clients.crt", string(text))
	}
	trust("alice")
	serve, addr := db.startServe("--tls-cert=proxy.crt", "--tls-key=proxy.key", "--tls-client-ca=clients.crt")
	target := url(addr, pgtest.Database)
	as := func(name string) string {
		return fmt.Sprintf("%s?sslmode=require&sslcert=%s.crt&sslkey=%[2]s.key", target, name)
	}

	same(t, "alice", db.run("psql", "-XAt", "-c", "SELECT 1", as("alice")), "1\n")
	db.checkRefused(target+"?sslmode=disable", "requires TLS")
	db.checkRefused(target+"?sslmode=require", "requires a client certificate")
	db.checkRefused(as("bob"), "unknown ca")
	serve.await(&serve.stderr, "rejected.*does not pass --tls-client-ca")

	sleeper := db.start("psql", "-X", "-c", "SELECT pg_sleep(600)", as("alice"))
	db.awaitSleeper()
	sleeper.signal(os.Interrupt)
	sleeper.await(&sleeper.stderr, "canceling statement due to user request")

	trust("bob")
	serve.signal(syscall.SIGHUP)
	serve.await(&serve.stderr, "reloaded")
	same(t, "bob", db.run("psql", "-XAt", "-c", "SELECT 1", as("bob")), "1\n")
	db.checkRefused(as("alice"), "unknown ca")
}

func (db *database) awaitSleeper() {
	db.t.Helper()
	db.awaitTrue(db.Addr(), "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
}

// HAProxy gives each of its two ports a client address of its own, as if the
// clients were on other hosts. Its health checks carry a header too.
const haproxyConfig = `defaults
	mode tcp
	timeout connect 1m
	timeout client 1m
	timeout server 1m
listen office
	bind %[1]s
	tcp-request connection set-src ipv4(192.0.2.7)
	server pgpress %[3]s %[4]s check inter 100ms fall 1000
listen outside
	bind %[2]s
	tcp-request connection set-src ipv4(198.51.100.7)
	server pgpress %[3]s %[4]s
`

func TestBehindHAProxy(t *testing.T) {
	t.Parallel()
	for _, header := range []string{"send-proxy", "send-proxy-v2"} {
		t.Run(header, func(t *testing.T) {
			t.Parallel()
			db := startDatabase(t, logConnections)
			serve, addr := db.startServe("--proxy-protocol=127.0.0.1", "--allow=192.0.2.0/24", "--log-level=debug")
			office, outside := freeAddr(t), freeAddr(t)
			db.writeFile("haproxy.cfg", fmt.Sprintf(haproxyConfig, office, outside, addr, header))
			db.start("haproxy", "-db", "-f", "haproxy.cfg")
			serve.await(&serve.stderr, "abandoned") // a health check

			same(t, "orders", db.query(office, allOrders), db.query(db.Addr(), allOrders))
			serve.await(&serve.stderr, `served.*192\.0\.2\.7:.*balancer.*127\.0\.0\.1:`)
			if warning := regexp.MustCompile("(?i)warn.*").FindString(serve.stderr.String()); warning != "" {
				t.Errorf("the health checks drew a warning: %s", warning)
			}
			db.checkRefused(url(outside, pgtest.Database), `198\.51\.100\.7.* --allow`)
			db.checkRefused(url(addr, pgtest.Database), "expects a PROXY header")
		})
	}
}
