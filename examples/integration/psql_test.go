package integration

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/examples/internal/servertest"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// Stock psql drops the connection at a wrapper, so equal rows also show that it got none.
func TestStockPsql(t *testing.T) {
	srv := servertest.Start(t)
	const script = `SELECT * FROM orders;
CREATE TABLE pets (id integer, name text);
COPY pets FROM STDIN;
1	Rex
2	\N
\.
BEGIN;
DELETE FROM pets;
ROLLBACK;
COPY pets TO STDOUT;
SHOW protocol_backend_compression;
`
	url := strings.Replace(srv.URL(), "sslmode=disable", "sslmode=prefer", 1) // psql's default
	psql := exec.CommandContext(t.Context(), pgtest.Program(t, "psql"), "-XAtq", "-Pnull=NULL", "-vON_ERROR_STOP=1", url)
	psql.Stdin = strings.NewReader(script)
	got, err := psql.CombinedOutput()

	want := servertest.Connect(t, srv.URL()+servertest.Plain).Rows(allOrders) + "\n1\tRex\n2\t\\N\nnone\n"
	if err != nil || string(got) != want {
		t.Errorf("psql: %v; its output ends:\n%s", err, got[max(0, len(got)-500):])
	}
}
