package server_test

import (
	"testing"

	"github.com/pgpress/pgpress/examples/internal/servertest"
)

const (
	threshold     = "protocol_backend_compression_threshold"
	showThreshold = "SHOW " + threshold
	setThreshold  = "SET " + threshold + " = "
	countOrders   = "SELECT count(*) FROM orders"
)

func wantStatus(t *testing.T, conn *servertest.Conn, want byte) {
	t.Helper()
	if got := conn.PgConn().TxStatus(); got != want {
		t.Errorf("transaction status %c, want %c", got, want)
	}
}

func TestQueryIsOneImplicitTransaction(t *testing.T) {
	conn := connect(t)
	conn.WantState(setThreshold+"1; DELETE FROM orders; SELECT missing", "42703")
	wantStatus(t, conn, 'I')
	conn.Want(countOrders+";"+showThreshold, "10\n100")

	conn.WantState("DELETE FROM orders WHERE id = 1; COMMIT; DELETE FROM orders; SELECT missing", "42703")
	conn.Want(countOrders, "9")
}

func TestFailedBlock(t *testing.T) {
	conn := connect(t)
	conn.Rows("BEGIN; DELETE FROM orders")
	wantStatus(t, conn, 'T')
	conn.WantState("SELECT missing", "42703")
	conn.WantState("SELECT 1", "25P02")
	wantStatus(t, conn, 'E')
	if tag, err := conn.Exec(t.Context(), "COMMIT"); err != nil || tag.String() != "ROLLBACK" {
		t.Errorf("COMMIT: %q, %v", tag, err)
	}
	wantStatus(t, conn, 'I')
	conn.Want(countOrders, "10")
}

func TestFailedCommitRollsBack(t *testing.T) {
	conn := connect(t)
	conn.Rows("CREATE TABLE items (id int REFERENCES orders DEFERRABLE INITIALLY DEFERRED)")
	conn.WantState("BEGIN; "+setThreshold+"1; INSERT INTO items VALUES (99); COMMIT", "23503")
	wantStatus(t, conn, 'I')
	conn.Want("SELECT count(*) FROM items;"+showThreshold, "0\n100")
}

func TestReadOnly(t *testing.T) {
	connect(t).WantState("BEGIN ISOLATION LEVEL SERIALIZABLE, READ ONLY; DELETE FROM orders", "25006")
}

func TestSavepoints(t *testing.T) {
	conn := connect(t)
	conn.Rows("BEGIN; " + setThreshold + "1; DELETE FROM orders WHERE id = 1; SAVEPOINT a")
	conn.WantState(setThreshold+"2; DELETE FROM orders; SAVEPOINT b; SELECT missing", "42703")
	conn.Want("ROLLBACK TO SAVEPOINT a;"+countOrders+";"+showThreshold, "9\n1")
	wantStatus(t, conn, 'T')
	conn.WantState("RELEASE b", "3B001")
	conn.Want("ROLLBACK TO a; RELEASE a; COMMIT;"+countOrders+";"+showThreshold, "9\n1")
}

func TestSettings(t *testing.T) {
	conn := connect(t)
	conn.Want("BEGIN; SET LOCAL "+threshold+" TO '5';"+showThreshold+"; COMMIT;"+showThreshold, "5\n100")
	conn.Want("BEGIN;"+setThreshold+"$$7$$; SET LOCAL "+threshold+" TO DEFAULT;"+showThreshold+"; COMMIT;"+showThreshold, "100\n7")
	for _, undo := range []string{"RESET " + threshold, "RESET ALL", "DISCARD ALL", setThreshold + "DEFAULT"} {
		conn.Want(setThreshold+"7;"+showThreshold, "7")
		conn.Rows(undo)
		conn.Want(showThreshold, "100")
	}
	conn.WantState(setThreshold+"-1", "22023")
	conn.Want("SHOW pgpress.max_level", "9")
}

func TestDiscardAll(t *testing.T) {
	conn := connect(t)
	conn.Rows("CREATE TEMP TABLE scratch (n int)")
	conn.Rows("DISCARD ALL")
	conn.WantState("SELECT * FROM scratch", "42P01")
	conn.WantState("BEGIN; DISCARD ALL", "25001")
}

func TestOnlyCommittedNotificationsArrive(t *testing.T) {
	url := start(t)
	listener := servertest.Connect(t, url)
	sender := servertest.Connect(t, url)
	listener.Rows("LISTEN news; LISTEN dropped; UNLISTEN dropped")
	sender.Rows("BEGIN; NOTIFY news, 'rolled back'; ROLLBACK; NOTIFY dropped")
	sender.Rows("BEGIN; NOTIFY news, 'first'; SAVEPOINT a; NOTIFY news, 'undone'; ROLLBACK TO a; NOTIFY news, 'it''s last'; COMMIT")
	for _, want := range []string{"first", "it's last"} {
		got, err := listener.WaitForNotification(t.Context())
		check(t, err)
		if got.Channel != "news" || got.Payload != want || got.PID != sender.PgConn().PID() {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}
