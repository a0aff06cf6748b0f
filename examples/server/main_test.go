package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/examples/internal/servertest"
	"github.com/pgpress/pgpress/examples/internal/sqlite"
)

// start runs the command until the test ends, and returns its URL.
func start(t *testing.T, args ...string) string {
	ctx, stop := context.WithCancel(context.Background())
	output, stdout := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := run(ctx, append(args, "-listen", "127.0.0.1:0"), stdout)
		stdout.CloseWithError(err)
		done <- err
	}()
	t.Cleanup(func() {
		stop()
		servertest.Check(t, <-done)
	})
	var address string
	_, err := fmt.Fscanf(output, "listening on %s\n", &address)
	servertest.Check(t, err)
	return "postgres://anyone@" + address + "/anything?sslmode=disable"
}

func TestDefaults(t *testing.T) {
	servertest.WantTrace(t)
	conn := servertest.Connect(t, start(t)+"&compression=zstd")
	conn.Want("SELECT count(*) FROM orders", "100000")
	conn.Rows("SELECT * FROM orders LIMIT 100")
	servertest.WantShrunk(t, conn.Stats().Received)
}

func TestDatabaseFileAndSettings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mine.db")
	db, err := sqlite.Open(path)
	servertest.Check(t, err)
	servertest.Check(t, db.Exec("CREATE TABLE visits (n integer)"))
	db.Close()

	for _, visits := range []string{"1", "2"} {
		t.Run("visit "+visits, func(t *testing.T) {
			conn := servertest.Connect(t, start(t, "-db", path, "-c", "protocol_backend_compression_threshold=7"))
			conn.Want("INSERT INTO visits VALUES (1); SELECT count(*) FROM visits", visits)
			conn.Want("SELECT name FROM sqlite_schema", "visits")
			conn.Want("SHOW protocol_backend_compression_threshold", "7")
		})
	}
}

func TestBadArguments(t *testing.T) {
	notDatabase := filepath.Join(t.TempDir(), "notes.txt")
	servertest.Check(t, os.WriteFile(notDatabase, []byte(strings.Repeat("text ", 100)), 0o600))
	for want, args := range map[string][]string{
		"want name=value":     {"-c", "threshold"},
		"brotli":              {"-c", "protocol_backend_compression=brotli"},
		"unexpected argument": {"extra"},
		"missing port":        {"-listen", "127.0.0.1"},
		"not a database":      {"-listen", "127.0.0.1:0", "-db", notDatabase},
	} {
		if err := run(t.Context(), args, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}
