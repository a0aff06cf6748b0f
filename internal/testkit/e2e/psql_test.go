//go:build slow && unix

package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

func (db *database) checkOrders(p *pair) {
	db.t.Helper()
	p.savesDownstream(0.4, func() {
		same(db.t, "orders", db.query(p.addr(), allOrders), db.query(db.Addr(), allOrders))
	})
}

func TestPsqlWithSCRAM(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{Settings: map[string]string{"log_connections": "on"}})
		p := startPair(db, m, route{})
		db.checkOrders(p)

		const login = "method=scram-sha-256"
		before := strings.Count(db.Log(), login)
		db.query(p.addr(), "SELECT 1")
		if logins := strings.Count(db.Log(), login) - before; logins != 1 {
			t.Errorf("%d logins by SCRAM, want 1", logins)
		}
		wrong := db.start("psql", "-X", url(p.addr(), pgtest.Database)+"?password=wrong", "-cSELECT 1")
		wrong.await(&wrong.stderr, "password authentication failed")
	})
}

// PostgreSQL has TLS too, so it offers the channel binding that psql cannot use.
func TestPsqlWithTLSInTheMiddle(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{TLS: true})
		p := startPair(db, m, route{
			serveFlags:  []string{"--tls-cert", db.Certificate.CertFile, "--tls-key", db.Certificate.KeyFile, "--require-tls"},
			middleQuery: "sslmode=verify-full&sslrootcert=" + db.Certificate.CertFile,
		})
		db.checkOrders(p)
		db.checkCancel(p)

		inTheClear := db.start("psql", "-X", url(p.middle.addr(), pgtest.Database)+"?sslmode=disable", "-cSELECT 1")
		inTheClear.await(&inTheClear.stderr, "FATAL.*TLS")
	})
}

// A session is a psql that reads commands as they come.
type session struct {
	*process
	input io.WriteCloser
}

func (db *database) startSession(addr string) *session {
	cmd := db.command("psql", "-XAtq", url(addr, pgtest.Database))
	input, err := cmd.StdinPipe()
	pgtest.Check(db.t, err)
	return &session{start(db.t, cmd), input}
}

func (s *session) send(line string) {
	_, err := fmt.Fprintln(s.input, line)
	pgtest.Check(s.t, err)
}

func TestPsqlCancel(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		db.checkCancel(startPair(db, m, route{}))
	})
}

// checkCancel interrupts a query in mid-result, with a frame open.
func (db *database) checkCancel(p *pair) {
	p.savesDownstream(0.4, func() {
		s := db.startSession(p.addr())
		s.send(allOrders + ";")
		s.send("SELECT *, pg_sleep(CASE id WHEN 10000 THEN 3600 END) FROM orders;")
		db.awaitTrue(db.Addr(), "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
		s.signal(os.Interrupt)
		s.await(&s.stderr, "canceling statement due to user request")
		s.input.Close()
		s.status()
		same(db.t, "the result before the cancelled one", s.stdout.String(), db.query(db.Addr(), allOrders)+"\n")
	})
}

func TestPsqlListen(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		p := startPair(db, m, route{})
		s := db.startSession(p.addr())
		p.savesDownstream(0.4, func() {
			s.send("LISTEN news; " + allOrders + "; SELECT 'listening';")
			s.await(&s.stdout, "\nlistening\n")
		})

		// It must cross the pair while the client is idle and asks for nothing.
		payload := strings.Repeat("extra, ", 100)
		before := p.front.down.Load()
		db.query(db.Addr(), "NOTIFY news, '"+payload+"'")
		eventually(t, "the notification", func() bool { return p.front.down.Load()-before > int64(len(payload)) })

		s.send("SELECT 'awake';")
		s.input.Close()
		rows, rest, _ := strings.Cut(s.succeed(), "\nlistening\n")
		same(t, "orders", rows, db.query(db.Addr(), allOrders))
		if !strings.Contains(rest, `notification "news" with payload "`+payload+`"`) {
			t.Errorf("psql printed %q", rest)
		}
	})
}

func TestPsqlCopy(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		p := startPair(db, m, route{})
		for _, format := range []string{"text", "csv", "binary"} {
			options := " (FORMAT " + format + ")"
			db.query(db.Addr(), `\copy orders TO direct`+options, "CREATE TABLE copy_"+format+" (LIKE orders)")
			p.savesDownstream(0.4, func() { db.query(p.addr(), `\copy orders TO proxied`+options) })
			same(t, format+" out", db.readFile("proxied"), db.readFile("direct"))

			p.savesUpstream(0.4, func() { db.query(p.addr(), `\copy copy_`+format+" FROM direct"+options) })
			same(t, format+" in", db.query(db.Addr(), "SELECT * FROM copy_"+format+" ORDER BY id"), db.query(db.Addr(), allOrders))
		}
	})
}

func (db *database) readFile(name string) string {
	text, err := os.ReadFile(filepath.Join(db.Dir, name))
	pgtest.Check(db.t, err)
	return string(text)
}
