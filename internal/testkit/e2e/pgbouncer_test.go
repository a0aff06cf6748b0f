//go:build slow && unix

package e2e

import (
	"fmt"
	"net"
	"strconv"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// With fewer server connections than clients, each one changes hands.
const pgbouncerConfig = `[databases]
postgres = host=%[1]s port=%[2]d
[pgbouncer]
listen_addr = %[1]s
listen_port = %[3]d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
default_pool_size = 2
`

func (db *database) startPgbouncer() (addr string) {
	port, err := pgtest.FreePort()
	pgtest.Check(db.t, err)
	db.writeFile("users.txt", fmt.Sprintf("%q %q\n", pgtest.User, password))
	db.writeFile("pgbouncer.ini", fmt.Sprintf(pgbouncerConfig, pgtest.Host, db.Port, port))
	pgbouncer := db.start("pgbouncer", "pgbouncer.ini")
	pgbouncer.await(&pgbouncer.stderr, "process up")
	return net.JoinHostPort(pgtest.Host, strconv.Itoa(port))
}

func TestPgbouncerBehindServe(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		db.run("pgbench", "--initialize", url(db.Addr(), pgtest.Database))
		p := startPair(db, m, route{upstream: db.startPgbouncer()})
		db.checkOrders(p)
		db.bench(p, "simple")
		db.bench(p, "extended")
	})
}
