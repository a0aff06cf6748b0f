//go:build slow && unix

package e2e

import (
	"net"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

func TestConnectionString(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	psql := pgtest.Program(t, "psql")
	direct := url(db.Addr(), pgtest.Database)

	t.Log("run passes on replication, for which libpq has no variable")
	db.run(pgpress, "run", "--upstream", direct+"?replication=database", "--", psql, "-Xc", "IDENTIFY_SYSTEM")

	t.Log("run's command outwaits a host that never answers")
	silent, err := net.Listen("tcp", pgtest.Host+":0")
	pgtest.Check(t, err)
	defer silent.Close()
	both := url(silent.Addr().String()+","+db.Addr(), pgtest.Database) + "?sslmode=disable&connect_timeout=2"
	db.run(pgpress, "run", "--upstream", both, "--", psql, "-Xc", "SELECT")

	t.Log("each command names an option that it ignores, but not its value")
	withSecret := direct + "?oauth_client_secret=S3CRET"
	for _, args := range [][]string{
		{"serve", "--upstream", withSecret, "--listen", "127.0.0.1:0"},
		{"connect", "--upstream", withSecret, "--listen", "127.0.0.1:0"},
		{"run", "--upstream", withSecret, "--", psql, "-Xc", "SELECT"},
		{"measure", withSecret, "-c", "SELECT"},
	} {
		p := db.start(pgpress, args...)
		p.await(&p.stderr, "no effect.*oauth_client_secret")
		if args[0] == "run" || args[0] == "measure" {
			p.succeed()
		}
		if strings.Contains(p.stderr.String(), "S3CRET") {
			t.Errorf("%s printed the secret", args[0])
		}
	}
}
