//go:build slow && unix

package e2e

import (
	"net"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// backUp copies the cluster through the pair into the directory "backup".
func (db *database) backUp(p *pair, flags ...string) {
	db.t.Helper()
	flags = append(flags, "--pgdata=backup", "--checkpoint=fast", "--no-sync", "--dbname", url(p.addr(), pgtest.Database))
	p.savesDownstream(0.3, func() { db.run("pg_basebackup", flags...) })
}

func TestBasebackup(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		db.backUp(startPair(db, m, route{}), "--wal-method=stream", "--manifest-checksums=sha256")
		same(t, "pg_verifybackup", db.run("pg_verifybackup", "backup"), "backup successfully verified\n")
	})
}

// A standby streams from the database through a pair.
type standby struct {
	primary *database
	pair    *pair
	addr    string
}

func startStandby(db *database, p *pair) *standby {
	db.backUp(p, "--write-recovery-conf", "--create-slot", "--slot=standby")
	port, err := pgtest.FreePort()
	pgtest.Check(db.t, err)
	server := db.start("postgres", "-Dbackup", "-p", strconv.Itoa(port), "--wal-retrieve-retry-interval=100ms")
	db.t.Cleanup(func() {
		server.signal(syscall.SIGQUIT) // SIGKILL would orphan its children
		server.status()
	})
	server.await(&server.stderr, "ready to accept read-only connections")
	return &standby{db, p, net.JoinHostPort(pgtest.Host, strconv.Itoa(port))}
}

func (s *standby) checkOrders(what, want string) {
	s.primary.t.Helper()
	same(s.primary.t, what, s.primary.query(s.addr, allOrders), want)
}

func (s *standby) catchesUp() {
	db := s.primary
	s.pair.savesDownstream(0.5, func() {
		lsn := db.query(db.Addr(), "UPDATE orders SET customer = customer + 1", "SELECT pg_current_wal_flush_lsn()")
		db.awaitTrue(s.addr, "SELECT pg_last_wal_replay_lsn() >= '"+lsn+"'")
	})
	s.checkOrders("after catching up", db.query(db.Addr(), allOrders))
}

// isSynchronous hangs if either proxy holds back a commit record or its reply.
func (s *standby) isSynchronous() {
	db := s.primary
	db.query(db.Addr(), "ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()")
	db.awaitTrue(db.Addr(), "SELECT sync_state = 'sync' FROM pg_stat_replication")
	for i := range 10 {
		status := "commit " + strconv.Itoa(i)
		db.query(db.Addr(), "SET synchronous_commit = remote_apply", "UPDATE orders SET status = '"+status+"' WHERE id = 1")
		same(db.t, "straight after a commit", db.query(s.addr, "SELECT status FROM orders WHERE id = 1"), status)
	}
}

// outlastsShutdown relies on the primary's waiting until the standby has
// confirmed its very last record.
func (s *standby) outlastsShutdown() {
	db := s.primary
	dataDir := db.query(db.Addr(), "SHOW data_directory")
	want := db.query(db.Addr(), "SET synchronous_commit = off", "UPDATE orders SET note = 'last words'", allOrders)
	pgtest.Check(db.t, db.Stop())

	control := db.run("pg_controldata", dataDir)
	last := regexp.MustCompile(`(?s)state: +shut down\n.*Latest checkpoint location: +(\S+)`).FindStringSubmatch(control)
	if last == nil {
		db.t.Fatalf("the shutdown was not clean:\n%s", control)
	}
	db.awaitTrue(s.addr, "SELECT pg_last_wal_replay_lsn() > '"+last[1]+"'")
	s.checkOrders("after the shutdown", want)
	pgtest.Check(db.t, db.Start())
}

func TestStandby(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		s := startStandby(db, startPair(db, m, route{}))
		s.catchesUp()
		s.isSynchronous()
		s.outlastsShutdown()
		s.catchesUp()
	})
}

func TestRecvlogical(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{Settings: map[string]string{"wal_level": "logical", "autovacuum": "off"}})
		p := startPair(db, m, route{})
		source := "--dbname=" + url(p.addr(), pgtest.Database)
		db.run("pg_recvlogical", source, "--slot=changes", "--create-slot", "--plugin=test_decoding")
		end := db.query(db.Addr(), "INSERT INTO orders TABLE orders", "SELECT pg_current_wal_flush_lsn()")
		want := db.query(db.Addr(), "SELECT data FROM pg_logical_slot_peek_changes('changes', '"+end+"', NULL)")
		p.savesDownstream(0.5, func() {
			got := db.run("pg_recvlogical", source, "--slot=changes", "--start", "--no-loop", "--endpos="+end, "--file=-")
			same(t, "the changes", got, want+"\n")
		})
	})
}
