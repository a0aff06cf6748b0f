package integration

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"testing"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/examples/internal/servertest"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/pgwire"
	"github.com/pgpress/pgpress/pgwire/pgxpress"
)

const changes = 2000

// relay makes the stock server at upstream look like one that compresses.
func relay(listener net.Listener, upstream string) error {
	for {
		raw, err := listener.Accept()
		if err != nil {
			return err
		}
		client := pgwire.Server(raw, &pgwire.Config{Settings: guc.Default()})
		backend, err := net.Dial("tcp", upstream)
		if err != nil {
			client.Close()
			return err
		}
		go pipe(client, backend)
		go pipe(backend, client)
	}
}

func pipe(dst io.WriteCloser, src io.Reader) {
	_, _ = io.Copy(dst, src) // the client sees any failure as a closed connection
	dst.Close()
}

func TestLogicalReplication(t *testing.T) {
	cluster := pgtest.Start(t, pgtest.Options{Settings: map[string]string{"wal_level": "logical"}})
	admin := servertest.Connect(t, cluster.ConnString())
	admin.Rows("CREATE TABLE events (id int PRIMARY KEY, note text); CREATE PUBLICATION feed FOR TABLE events")
	url := servertest.Serve(t, func(listener net.Listener) error { return relay(listener, cluster.Addr()) })
	url += "&replication=database&user=" + pgtest.User + "&dbname=" + pgtest.Database

	for name, mode := range servertest.Modes {
		t.Run(name, func(t *testing.T) {
			conn := servertest.Connect(t, url+mode).PgConn()
			startReplication(t, conn)
			writer := servertest.Connect(t, cluster.ConnString())
			writer.Rows(fmt.Sprintf("TRUNCATE events; INSERT INTO events SELECT i, 'event ' || i FROM generate_series(1, %d) i", changes))
			position := receiveInserts(t, conn)

			check(t, pglogrepl.SendStandbyStatusUpdate(t.Context(), conn, pglogrepl.StandbyStatusUpdate{WALWritePosition: position}))
			_, err := pglogrepl.SendStandbyCopyDone(t.Context(), conn)
			check(t, err)
			stats := pgxpress.Stats(conn)
			t.Logf("received %+v", stats.Received)
			servertest.WantShrunk(t, stats.Received)
			if stats.Sent.Wrappers != 0 && !stats.Repeats {
				t.Errorf("the client compressed in COPY BOTH: %+v", stats.Sent)
			}
		})
	}
}

func startReplication(t *testing.T, conn *pgconn.PgConn) {
	slot := fmt.Sprintf("slot_%d", conn.PID())
	_, err := pglogrepl.CreateReplicationSlot(t.Context(), conn, slot, "pgoutput", pglogrepl.CreateReplicationSlotOptions{Temporary: true})
	check(t, err)
	options := pglogrepl.StartReplicationOptions{PluginArgs: []string{"proto_version '1'", "publication_names 'feed'"}}
	check(t, pglogrepl.StartReplication(t.Context(), conn, slot, 0, options))
}

// receiveInserts checks every row of one transaction, and returns where it ends.
func receiveInserts(t *testing.T, conn *pgconn.PgConn) pglogrepl.LSN {
	seen := 0
	for {
		switch change := receiveChange(t, conn).(type) {
		case *pglogrepl.InsertMessage:
			seen++
			if got := string(change.Tuple.Columns[1].Data); got != "event "+strconv.Itoa(seen) {
				t.Fatalf("row %d holds %q", seen, got)
			}
		case *pglogrepl.CommitMessage:
			if seen == changes {
				return change.TransactionEndLSN
			}
			if seen > 0 {
				t.Fatalf("got %d rows, want %d", seen, changes)
			}
		}
	}
}

func receiveChange(t *testing.T, conn *pgconn.PgConn) pglogrepl.Message {
	for {
		message, err := conn.ReceiveMessage(t.Context())
		check(t, err)
		data, ok := message.(*pgproto3.CopyData)
		if !ok {
			t.Fatalf("unexpected %#v", message)
		}
		if data.Data[0] == pglogrepl.XLogDataByteID {
			wal, err := pglogrepl.ParseXLogData(data.Data[1:])
			check(t, err)
			change, err := pglogrepl.Parse(wal.WALData)
			check(t, err)
			return change
		}
	}
}
