//go:build slow && unix

package e2e

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

const jdbcDriver = "/usr/share/java/postgresql.jar"

//go:embed testdata/Client.java
var jdbcClient string

func needJDBC(t *testing.T) {
	_, noJDK := exec.LookPath("javac")
	if _, noDriver := os.Stat(jdbcDriver); noJDK != nil || noDriver != nil {
		pgtest.Check(t, fmt.Errorf("%w: on Debian run: apt-get install default-jdk-headless libpostgresql-jdbc-java", pgtest.ErrMissing))
	}
}

func TestJDBC(t *testing.T) {
	t.Parallel()
	needJDBC(t)
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		p := startPair(db, m, route{})
		db.writeFile("Client.java", jdbcClient)
		db.query(db.Addr(), "CREATE TABLE loaded (LIKE orders)")

		var printed string
		p.savesUpstream(0.4, func() {
			p.savesDownstream(0.4, func() {
				printed = db.run("java", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-cp", jdbcDriver, "Client.java",
					"jdbc:postgresql://"+p.addr()+"/"+pgtest.Database, pgtest.User, password)
			})
		})
		want := db.query(db.Addr(), allOrders)
		same(t, "the rows that were fetched", printed, want+"\n")
		same(t, "the rows that were copied", db.query(db.Addr(), "SELECT * FROM loaded ORDER BY id"), want)
	})
}
