//go:build slow && unix

package e2e

import (
	"net"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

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

// startSubscriber starts a second cluster, which follows a publication through a pair.
func startSubscriber(t *testing.T, options string) (publisher, subscriber *database, p *pair) {
	publisher = startDatabase(t, pgtest.Options{Settings: map[string]string{"wal_level": "logical", "logical_decoding_work_mem": "64kB"}})
	subscriber = startDatabase(t, pgtest.Options{Settings: map[string]string{"wal_retrieve_retry_interval": "100ms"}})
	for _, db := range []*database{publisher, subscriber} {
		db.query(db.Addr(), "ALTER TABLE orders ADD PRIMARY KEY (id)", "CREATE TABLE documents (id int, body text, weight float8)",
			"ALTER TABLE documents REPLICA IDENTITY FULL")
	}
	p = startPair(publisher, modes[0], route{})
	publisher.query(publisher.Addr(), "CREATE PUBLICATION everything FOR ALL TABLES")
	subscriber.query(subscriber.Addr(), "TRUNCATE orders",
		"CREATE SUBSCRIPTION s CONNECTION '"+url(p.addr(), pgtest.Database)+"' PUBLICATION everything WITH ("+options+")")
	subscriber.awaitTrue(subscriber.Addr(), "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")
	return publisher, subscriber, p
}

// mixedLoad changes the tables in every way, and cuts the link halfway. It first gives a change of schema to alter.
func (db *database) mixedLoad(p *pair, alter func(string)) {
	const addColumn = "ALTER TABLE orders ADD COLUMN weight numeric"
	db.query(db.Addr(),
		"INSERT INTO documents SELECT i, (SELECT string_agg(md5(i || '-' || j), ' ') FROM generate_series(1, 300) j), i / 7.0 FROM generate_series(1, 40) i",
		"UPDATE documents SET weight = NULL WHERE id % 2 = 0", // Their bodies are unchanged TOAST values.
		"BEGIN", "DELETE FROM orders WHERE id % 2 = 0", "ROLLBACK",
		"BEGIN", "UPDATE orders SET status = 'kept' WHERE id < 5000", "SAVEPOINT s", "DELETE FROM orders", "ROLLBACK TO s", "COMMIT",
		"DO $$ BEGIN FOR i IN 1..200 LOOP UPDATE orders SET customer = i WHERE id = 7 * i; COMMIT; END LOOP; END $$")
	p.middle.cut()
	alter(addColumn)
	db.query(db.Addr(), addColumn, "UPDATE orders SET weight = id / 8.0 WHERE id % 5 = 0", "DELETE FROM orders WHERE id % 11 = 0",
		"DELETE FROM documents WHERE id < 9", "TRUNCATE documents", "INSERT INTO documents VALUES (1, 'the end', 0.5)")
}

func (db *database) awaitEqualAt(addr string) {
	db.awaitTrue(addr, "SELECT count(*) = 1 FROM documents WHERE body = 'the end'")
	for _, table := range []string{allOrders, "TABLE documents"} {
		same(db.t, table, db.query(addr, table), db.query(db.Addr(), table))
	}
}

func TestSubscriberFollowsAMixedLoad(t *testing.T) {
	t.Parallel()
	for _, options := range []string{"streaming = on", "streaming = off, binary = true"} {
		t.Run(options, func(t *testing.T) {
			t.Parallel()
			publisher, subscriber, p := startSubscriber(t, options)
			p.savesDownstream(0.3, func() {
				publisher.mixedLoad(p, func(sql string) { subscriber.query(subscriber.Addr(), sql) })
				publisher.awaitEqualAt(subscriber.Addr())
			})
		})
	}
}

func TestStandbyFollowsAMixedLoad(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	db.query(db.Addr(), "CREATE TABLE documents (id int, body text, weight float8)")
	s := startStandby(db, startPair(db, modes[0], route{}))
	db.mixedLoad(s.pair, func(string) {})
	db.awaitEqualAt(s.addr)
}

// The server drops a subscriber that takes five seconds to reach its request for a reply.
func TestASlowSubscriberIsNotDropped(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes half a minute")
	}
	db := startDatabase(t, pgtest.Options{Settings: map[string]string{"wal_level": "logical", "wal_sender_timeout": "10s"}})
	db.query(db.Addr(), "CREATE TABLE padded (id int, filler char(1000))", "CREATE PUBLICATION p FOR TABLE padded",
		"SELECT pg_create_logical_replication_slot('s', 'pgoutput')", "INSERT INTO padded SELECT i, '' FROM generate_series(1, 60000) i")
	conn, err := pgconn.Connect(t.Context(), url(startPair(db, modes[0], route{}).connect.addr, pgtest.Database)+"?replication=database")
	pgtest.Check(t, err)
	defer conn.Close(t.Context())
	frontend, start := conn.Frontend(), time.Now()
	frontend.Send(&pgproto3.Query{String: "START_REPLICATION SLOT s LOGICAL 0/0 (proto_version '1', publication_names 'p')"})
	for applied, asked := 0, 0; ; {
		pgtest.Check(t, frontend.Flush())
		message, err := frontend.Receive()
		pgtest.Check(t, err)
		switch data, _ := message.(*pgproto3.CopyData); {
		case data == nil:
		case data.Data[0] == 'k' && data.Data[17] == 1:
			asked++
			frontend.Send(&pgproto3.CopyData{Data: append([]byte{'r'}, make([]byte, 33)...)})
		case data.Data[0] == 'w' && data.Data[25] == 'C':
			if t.Logf("it was asked %d times", asked); asked < 2 || strings.Contains(db.Log(), "replication timeout") {
				t.Error("want a few requests, and no timeout")
			}
			return
		default:
			applied += len(data.Data)
			time.Sleep(time.Until(start.Add(time.Duration(applied) * time.Second / 2e6)))
		}
	}
}
