package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/pgwire/pgxpress"
)

const password = "open-sesame"

// psql runs one command through a proxy, and returns all that it prints.
func psql(t *testing.T, db *pgtest.Cluster, addr, options, sql string) string {
	t.Helper()
	host, port, _ := net.SplitHostPort(addr)
	connString := fmt.Sprintf("host=%s port=%s user=postgres dbname=postgres password=%s %s", host, port, password, options)
	cmd, err := db.Command("psql", "-XAtw", "-c", sql, connString)
	pgtest.Check(t, err)
	out, _ := cmd.CombinedOutput()
	return string(out)
}

func load(cert *pgtest.Certificate) *Certificate {
	return must(LoadCertificate(cert.CertFile, cert.KeyFile))
}

func TestWithPostgreSQL(t *testing.T) {
	db := pgtest.Start(t, pgtest.Options{Password: password, TLS: true, HBA: []string{
		"local all all scram-sha-256",
		"hostssl template1 secure 127.0.0.1/32 scram-sha-256",
		"hostnossl template1 clear 127.0.0.1/32 scram-sha-256",
		"host postgres trusted 127.0.0.1/32 trust",
		"host postgres postgres 127.0.0.1/32 scram-sha-256",
	}})
	psql(t, db, db.Addr(), "", fmt.Sprintf("create user trusted; create user secure password '%s'; create user clear password '%[1]s'", password))
	t.Run("SCRAM", func(t *testing.T) { testSCRAM(t, db) })
	t.Run("upstream", func(t *testing.T) { testUpstreamForms(t, db) })
	t.Run("cancel", func(t *testing.T) { testCancel(t, db) })
	t.Run("trust", func(t *testing.T) {
		got := psql(t, db, start(t, db.Addr(), Config{}).addr, "user=trusted", "select 42")
		if !strings.Contains(got, "asked no password") || !strings.Contains(got, "--allow-trust") {
			t.Errorf("psql printed %q", got)
		}
	})
	t.Run("a refused login has no effect", func(t *testing.T) {
		psql(t, db, db.Addr(), "", "alter user trusted superuser")
		got := psql(t, db, start(t, db.Addr(), Config{}).addr,
			"user=trusted options='-c log_min_messages=debug1 -c session_preload_libraries=plpgsql'", "select 42")
		if !strings.Contains(got, "asked no password") || strings.Contains(db.Log(), `loaded library "plpgsql"`) {
			t.Errorf("psql printed %q, and the server logged:\n%s", got, db.Log())
		}
		psql(t, db, db.Addr(), "user=trusted options='-c log_min_messages=debug1 -c session_preload_libraries=plpgsql'", "select 42")
		if !strings.Contains(db.Log(), `loaded library "plpgsql"`) {
			t.Error("a direct login loads no library either")
		}
	})
	t.Run("a key of serve's own", func(t *testing.T) { testSelfMadeKey(t, db) })
}

const askTLS = "select 'ssl=' || ssl from pg_stat_ssl where pid = pg_backend_pid()"

func testSCRAM(t *testing.T, db *pgtest.Cluster) {
	own := load(pgtest.SelfSigned(t))
	servers := load(db.Certificate)
	const advice = "channel_binding=disable"
	for _, c := range []struct {
		name             string
		cert             *Certificate
		client, upstream string
		want             string
	}{
		{"plain to plain", nil, "", "disable", "ssl=false"},
		{"plain to TLS", nil, "", "require", "ssl=true"},
		{"TLS to plain", own, "sslmode=require", "disable", "ssl=false"},
		{"two certificates", own, "sslmode=require", "require", advice},
		{"two certificates, unbound", own, "sslmode=require channel_binding=disable", "require", "ssl=true"},
		{"the server's certificate", servers, "sslmode=require channel_binding=require", "require", "ssl=true"},
		{"wrong password", servers, "sslmode=require password=wrong", "require", "password authentication failed"},
		{"missing role", servers, "sslmode=require user=nobody", "require", "no pg_hba.conf entry"},
	} {
		t.Run(c.name, func(t *testing.T) {
			serve := start(t, db.Addr()+"?sslmode="+c.upstream, Config{Certificate: c.cert})
			got := psql(t, db, serve.addr, c.client, askTLS)
			if !strings.Contains(got, c.want) || strings.Contains(got, advice) != (c.want == advice) {
				t.Errorf("psql printed %q, want %q", got, c.want)
			}
			if c.want == advice && !strings.Contains(serve.line(t, rejected)["error"].(string), advice) {
				t.Error("the log does not say what to change")
			}
		})
	}
	t.Run("TLS on the middle and the last leg", func(t *testing.T) {
		serve := start(t, db.Addr()+"?sslmode=require", Config{Certificate: own, TLSPolicy: TLSRequired})
		connect := start(t, serve.addr+"?sslmode=require", Config{Role: Connect})
		if got := psql(t, db, connect.addr, "", askTLS); got != "ssl=true\n" {
			t.Errorf("psql printed %q", got)
		}
		if got := psql(t, db, serve.addr, "sslmode=disable", askTLS); !strings.Contains(got, "requires TLS") {
			t.Errorf("without TLS psql printed %q", got)
		}
	})
	t.Run("TLS on the first and the last leg", func(t *testing.T) {
		connect, _ := startPair(t, db.Addr()+"?sslmode=require", Config{Certificate: own})
		if got := psql(t, db, connect.addr, "sslmode=require", askTLS); !strings.Contains(got, advice) {
			t.Errorf("psql printed %q", got)
		}
	})
}

func testSelfMadeKey(t *testing.T, db *pgtest.Cluster) {
	serve := start(t, db.Addr(), Config{Certificate: must(MakeCertificate())})
	connect := start(t, serve.addr, Config{Role: Connect})
	for _, c := range []struct{ addr, options, want string }{
		{connect.addr, "", "ssl=false\n"},
		{connect.addr, "user=secure dbname=template1", "ssl=true\n"},
		{serve.addr, "sslmode=require", "ssl=false\n"},
	} {
		serve.logs.TakeAll()
		if got := psql(t, db, c.addr, c.options, askTLS); got != c.want || serve.line(t, served)["tls"] != true {
			t.Errorf("with %q psql printed %q, and serve logged %v", c.options, got, serve.logs.All())
		}
	}
	cfg := must(pgconn.ParseConfig("postgres://postgres:" + password + "@" + serve.addr + "/postgres?sslmode=require"))
	pgtest.Check(t, pgxpress.Configure(cfg))
	pgtest.Check(t, must(pgconn.ConnectConfig(t.Context(), cfg)).Close(t.Context()))
}

func testUpstreamForms(t *testing.T, db *pgtest.Cluster) {
	socket := filepath.Join(db.Dir, fmt.Sprint(".s.PGSQL.", db.Port))
	alias := filepath.Join(db.Dir, "alias.sock")
	if err := os.Symlink(socket, alias); err != nil {
		t.Fatal(err)
	}
	verified := fmt.Sprintf("port=%d sslmode=verify-full sslrootcert=%s", db.Port, db.Certificate.CertFile)
	for _, c := range []struct{ name, upstream, client, want string }{
		{"prefer", db.Addr(), "", "ssl=true"},
		{"prefer, refused by pg_hba.conf", db.Addr(), "user=clear dbname=template1", "ssl=false"},
		{"allow", db.Addr() + "?sslmode=allow", "", "ssl=false"},
		{"allow, refused by pg_hba.conf", db.Addr() + "?sslmode=allow", "user=secure dbname=template1", "ssl=true"},
		{"require, refused by pg_hba.conf", db.Addr() + "?sslmode=require", "user=clear dbname=template1", "no pg_hba.conf entry"},
		{"URL", db.ConnString(), "", "ssl=true"},
		{"hostaddr", "host=localhost hostaddr=127.0.0.1 " + verified, "", "ssl=true"},
		{"hostaddr alone", "hostaddr=127.0.0.1 " + verified, "", "ssl=true"},
		{"wrong name", "host=other.invalid hostaddr=127.0.0.1 " + verified, "", "not other.invalid"},
		{"wrong root", db.ConnString("sslrootcert=" + pgtest.SelfSigned(t).CertFile), "", "unknown authority"},
		{"socket", socket, "", "ssl=false"},
		{"socket by another name", alias, "", "ssl=false"},
		{"second host", closedAddress(t) + "," + db.Addr(), "", "ssl=true"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := psql(t, db, start(t, c.upstream, Config{}).addr, c.client, askTLS); !strings.Contains(got, c.want) {
				t.Errorf("psql printed %q, want %q", got, c.want)
			}
		})
	}
}

// testCancel also shows that a full proxy still cancels.
func testCancel(t *testing.T, db *pgtest.Cluster) {
	connect, _ := startPair(t, db.Addr(), Config{MaxConnections: 1})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	conn := must(pgconn.Connect(ctx, "postgres://postgres:"+password+"@"+connect.addr+"/postgres"))
	defer conn.Close(ctx)
	result := conn.Exec(ctx, "select pg_sleep(600)")
	eventually(t, "the query runs", func() bool {
		return psql(t, db, db.Addr(), "", "select count(*) from pg_stat_activity where wait_event = 'PgSleep'") == "1\n"
	})
	if err := conn.CancelRequest(ctx); err != nil {
		t.Fatal(err)
	}
	var failure *pgconn.PgError
	if err := result.Close(); !errors.As(err, &failure) || failure.Code != "57014" {
		t.Errorf("the query ended with %v", err)
	}
}
