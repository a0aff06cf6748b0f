//go:build slow

package e2e

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

func (r *relay) take() float64 { return float64(r.up.Swap(0) + r.down.Swap(0)) }

// The closing line of run, and the log of serve, are held to what relays count.
func TestReportedBytesAreTheNetworks(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{TLS: true})
	db.query(db.Addr(), "ALTER TABLE orders ADD PRIMARY KEY (id)")
	var lookups strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&lookups, "SELECT status FROM orders WHERE id = %d;\n", 1+i*7919%20000)
	}
	direct, host := newRelay(t), startSSHHost(t)
	direct.pointAt(db.Addr())
	psql := pgtest.Program(t, "psql")
	for name, script := range map[string]string{"login": "", "lookups": lookups.String(), "result": "TABLE orders"} {
		file := filepath.Join(db.Dir, name)
		pgtest.Check(t, os.WriteFile(file, []byte(script), 0o644))
		for _, route := range []string{"disable", "require", "ssh"} {
			target := func(addr string) string {
				return url(addr, pgtest.Database) + "?sslmode=" + strings.Replace(route, "ssh", "disable", 1)
			}
			check := func(figure string, said, counted float64) {
				t.Logf("%s by %s: %s is %.0f, and %.0f were counted", name, route, figure, said, counted)
				if math.Abs(said-counted) > 0.05*counted+50 { // The line has tenths of a kilobyte.
					t.Errorf("%s by %s: %s is off by more than 5%%", name, route, figure)
				}
			}
			checkRun := func(cmd *exec.Cmd, network *relay, plain float64) (wire float64) {
				run := start(t, cmd)
				run.succeed()
				said := run.await(&run.stderr, `saved \S+ \S+ of (.+) \(.*\); (.+) crossed the network\n$`)
				db.awaitNoClients()
				wire = network.take()
				check("run's plain size", parseSize(said[1]), plain)
				check("run's wire size", parseSize(said[2]), wire)
				return wire
			}
			db.run(psql, "-XAtf", file, target(direct.addr()))
			db.awaitNoClients()
			plain := direct.take()
			if route == "ssh" {
				checkRun(host.command("run", "--upstream", target(db.Addr()), "--", psql, "-XAtf", file), host.network, plain)
				continue
			}
			serve, addr := db.startServe("--log-format=json")
			middle := newRelay(t)
			middle.pointAt(addr)
			wire := checkRun(db.command(pgpress, "run", "--upstream", target(middle.addr()), "--", psql, "-XAtf", file), middle, plain)
			logged := serve.await(&serve.stderr, `"served".*"plain_bytes":(\d+),"wire_bytes":(\d+)`)
			check("serve's plain size", parseSize(logged[1]), plain)
			check("serve's wire size", parseSize(logged[2]), wire)
		}
	}
}

func parseSize(text string) float64 {
	number, unit, _ := strings.Cut(text, " ")
	size, _ := strconv.ParseFloat(number, 64)
	return size * map[string]float64{"": 1, "B": 1, "kB": 1e3, "MB": 1e6}[unit]
}

// PostgreSQL's tools run as the cluster's owner, who is not root.
func TestLoginWithoutPasswordIsOnlyForTheOwner(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("it takes root to be two users")
	}
	db := &database{pgtest.Start(t, pgtest.Options{}), t}
	for _, args := range [][]string{{"connect", "--upstream", db.Addr()}, {"measure", db.Addr()}} {
		proxy := start(t, exec.Command(pgpress, append(args, "--listen=127.0.0.1:0")...))
		target := url(proxy.await(&proxy.stderr, `listening.*?(127\.0\.0\.1:\d+)\D`)[1], pgtest.Database)
		start(t, exec.Command(pgtest.Program(t, "psql"), "-Xc", "SELECT 1", target)).succeed()
		stranger := db.start("psql", "-Xc", "SELECT 1", target)
		stranger.await(&stranger.stderr, `(?s)another operating-system user.*private socket.*--allow-trust`)
	}
}
