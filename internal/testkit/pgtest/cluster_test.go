package pgtest

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// query returns the first value of the last result of sql.
func query(t *testing.T, connString, sql string) string {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), connString)
	Check(t, err)
	defer conn.Close(t.Context())
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	Check(t, err)
	return string(results[len(results)-1].Rows[0][0])
}

func TestClusterLifecycle(t *testing.T) {
	const name = `it's a \ name`
	c := Start(t, Options{Settings: map[string]string{"cluster_name": name}})
	if got := query(t, c.ConnString("host="+c.Dir), "SHOW cluster_name"); got != name {
		t.Errorf("over the Unix socket, cluster_name = %q, want %q", got, name)
	}
	const startTime = "SELECT pg_postmaster_start_time()"
	started := query(t, c.ConnString(), "CREATE TABLE kept AS SELECT 42; "+startTime)

	Check(t, c.Restart())
	if query(t, c.ConnString(), startTime) == started {
		t.Error("Restart kept the old server")
	}
	if got := query(t, c.ConnString(), "TABLE kept"); got != "42" {
		t.Errorf("after Restart, the table holds %q", got)
	}

	server := c.server
	Check(t, c.Close())
	if err := server.Signal(fastShutdown); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("signalling the server after Close: %v", err)
	}
	if _, err := os.Stat(c.Dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the directory after Close: %v", err)
	}
}

func TestClusterWithPasswordAndTLS(t *testing.T) {
	c := Start(t, Options{
		Password: `p@ss 'wo\rd`,
		TLS:      true,
		HBA:      []string{"hostssl all all 127.0.0.1/32 scram-sha-256"},
	})
	psql, err := c.Command("psql", c.ConnString("channel_binding=require", "application_name=a b"), "-XAtc",
		"SELECT ssl, current_setting('application_name') FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
	Check(t, err)
	if out, err := psql.CombinedOutput(); err != nil || string(out) != "t|a b\n" {
		t.Errorf("psql: %q, %v", out, err)
	}

	for param, code := range map[string]string{"password=wrong": "28P01", "sslmode=disable": "28000"} {
		var refusal *pgconn.PgError
		_, err := pgconn.Connect(t.Context(), c.ConnString(param))
		if !errors.As(err, &refusal) || refusal.Code != code {
			t.Errorf("%s: got %v, want SQLSTATE %s", param, err, code)
		}
	}
}

func TestFailedStartExplainsAndCleansUp(t *testing.T) {
	Program(t, "postgres")
	_, err := NewCluster(Options{Settings: map[string]string{"no_such_setting": "1"}})
	if err == nil || !strings.Contains(err.Error(), "no_such_setting") {
		t.Fatalf("got %v, want the server's complaint", err)
	}
	_, rest, _ := strings.Cut(err.Error(), `in file "`)
	dir, _, found := strings.Cut(rest, "/data/postgresql.conf")
	if _, statErr := os.Stat(dir); !found || !errors.Is(statErr, fs.ErrNotExist) {
		t.Errorf("directory %q: %v, after: %v", dir, statErr, err)
	}
}
