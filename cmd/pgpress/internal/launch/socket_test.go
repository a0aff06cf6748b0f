//go:build unix

package launch

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// A user is what someone has set up for libpq.
type user struct {
	upstream string
	env      []string          // NAME=value
	files    map[string]string // in their home, by name
}

func (u user) listen(t *testing.T, fill *strings.Replacer) (*Socket, *proxy.Upstream, error) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "PG") {
			t.Setenv(name, "") // restores it afterwards
			pgtest.Check(t, os.Unsetenv(name))
		}
	}
	home := t.TempDir()
	t.Chdir(home)
	for _, entry := range append(u.env, "HOME="+home, "LC_ALL=C") {
		name, value, _ := strings.Cut(fill.Replace(entry), "=")
		t.Setenv(name, value)
	}
	for name, text := range u.files {
		pgtest.Check(t, os.WriteFile(name, []byte(fill.Replace(text)), 0o600))
	}
	upstream, err := proxy.ParseUpstream(fill.Replace(u.upstream))
	if err != nil {
		return nil, nil, err
	}
	socket, err := Listen(upstream.Info)
	if err == nil {
		t.Cleanup(func() { pgtest.Check(t, socket.Remove()) })
	}
	return socket, upstream, err
}

// psql returns what psql printed, and how many logins came through the socket.
func (u user) psql(t *testing.T, cluster *pgtest.Cluster, args ...string) (string, int64) {
	closedPort, err := pgtest.FreePort()
	pgtest.Check(t, err)
	fill := strings.NewReplacer("$PORT", strconv.Itoa(cluster.Port), "$CLOSED", strconv.Itoa(closedPort),
		"$ROOT", cluster.Certificate.CertFile, "$DIR", cluster.Dir)
	socket, upstream, err := u.listen(t, fill)
	pgtest.Check(t, err)
	upstream.Routes = socket.Routes
	p := proxy.New(proxy.Config{Role: proxy.Connect, Upstream: upstream})
	for _, ln := range socket.Listeners {
		go func() { _ = p.Serve(ln) }()
	}

	cmd := exec.Command(pgtest.Program(t, "psql"), append(args, "-XAtw", "-c",
		"SELECT current_user, current_database(), ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")...)
	cmd.Env = socket.Environ()
	out, _ := cmd.CombinedOutput() // a failure shows in what it prints
	pgtest.Check(t, p.Shutdown(t.Context()))
	return strings.TrimSpace(string(out)), p.Totals().Logins
}

func TestPsqlBehavesAsIfItConnectedDirectly(t *testing.T) {
	cluster := pgtest.Start(t, pgtest.Options{Password: "se:cret", TLS: true})
	const (
		local     = "127.0.0.1:$PORT"
		password  = "PGPASSWORD=se:cret"
		entry     = `:$PORT:*:postgres:se\:cret`
		secured   = "postgres|postgres|t"
		unsecured = "postgres|postgres|f"
		service   = "[shop]\nhost=localhost\nhostaddr=127.0.0.1\nport=$PORT\ndbname=template1\nsslmode=disable\npassfile=secrets\n"
	)
	serviceFiles := map[string]string{".pg_service.conf": service, "secrets": "localhost" + entry}
	for name, tc := range map[string]struct {
		user
		want string
	}{
		"pgpass for the real host": {user{local, nil, map[string]string{
			".pgpass": "other:$PORT:*:*:no\n127.0.0.1:1:*:*:no\n127.0.0.1:$PORT:*:bob:no\n127.0.0.1" + entry + "\n*:*:*:*:no",
		}}, secured},
		"pgpass for the second host": {user{"127.0.0.1:$CLOSED," + local, nil, map[string]string{
			".pgpass": "127.0.0.1:$CLOSED:*:*:no\n127.0.0.1" + entry,
		}}, secured},
		"pgpass for the first host": {user{local + ",127.0.0.1:$CLOSED", nil, map[string]string{
			".pgpass": "127.0.0.1:$CLOSED:*:*:no\n127.0.0.1" + entry,
		}}, secured},
		"pgpass only for the host that is down": {user{"127.0.0.1:$CLOSED," + local, nil, map[string]string{
			".pgpass": `127.0.0.1:$CLOSED:*:*:se\:cret`,
		}}, "no password supplied"},
		"pgpass for another host": {user{local, nil, map[string]string{".pgpass": "other" + entry}}, "no password supplied"},
		"pgpass for a socket":     {user{"$DIR/.s.PGSQL.$PORT", nil, map[string]string{".pgpass": "localhost" + entry}}, unsecured},
		"PGPASSFILE":              {user{local, []string{"PGPASSFILE=mine"}, map[string]string{"mine": "127.0.0.1" + entry}}, secured},
		"PGSSLMODE=disable":       {user{local, []string{password, "PGSSLMODE=disable"}, nil}, unsecured},
		"PGSSLMODE=verify-full":   {user{local, []string{password, "PGSSLMODE=verify-full", "PGSSLROOTCERT=$ROOT"}, nil}, secured},
		"an unknown certificate":  {user{local, []string{password, "PGSSLMODE=verify-full"}, nil}, "certificate"},
		"PGHOSTADDR": {user{"", []string{"PGHOST=not..a..name", "PGHOSTADDR=127.0.0.1", "PGPORT=$PORT"},
			map[string]string{".pgpass": "not..a..name" + entry}}, secured},
		"PGHOSTADDR alone": {user{"", []string{"PGHOSTADDR=127.0.0.1", "PGPORT=$PORT"},
			map[string]string{".pgpass": "127.0.0.1" + entry}}, secured},
		"PGSERVICE":             {user{"", []string{"PGSERVICE=shop", "PGDATABASE=overridden"}, serviceFiles}, "postgres|template1|f"},
		"a service, overridden": {user{"service=shop dbname=postgres sslmode=require", nil, serviceFiles}, secured},
		"a service that repeats itself": {user{"", []string{password, "PGSERVICE=shop"}, map[string]string{
			".pg_service.conf": service + "dbname=postgres\nsslmode=require\n[shop]\ndbname=postgres\n",
		}}, "postgres|template1|f"},
		"demands that are overridden": {user{local + "?gssencmode=disable&requirepeer=",
			[]string{password, "PGGSSENCMODE=require", "PGREQUIREPEER=nobody"}, nil}, secured},
		"a URL with a login":      {user{"postgres://postgres:se%3Acret@" + local + "/template1", []string{"PGUSER=bob"}, nil}, "postgres|template1|t"},
		"a TMPDIR that is no use": {user{local, []string{password, "TMPDIR=/" + strings.Repeat("long", 30)}, nil}, secured},
	} {
		t.Run(name, func(t *testing.T) {
			tc.env = append([]string{"PGUSER=postgres"}, tc.env...)
			got, logins := tc.psql(t, cluster)
			succeeds := strings.Contains(tc.want, "|") // It is a row, and not an error.
			if !strings.Contains(got, tc.want) || (logins == 1) != succeeds {
				t.Errorf("got %q after %d logins through the socket, want %q", got, logins, tc.want)
			}
		})
	}

	t.Run("a connection around the socket keeps its password and its sslmode", func(t *testing.T) {
		u := user{local, []string{"PGUSER=postgres", "PGSSLMODE=disable"}, map[string]string{".pgpass": "127.0.0.1" + entry}}
		if got, logins := u.psql(t, cluster, "-h", pgtest.Host); got != unsecured || logins != 0 {
			t.Errorf("got %q after %d logins through the socket", got, logins)
		}
	})
}

func TestSocketIsPrivateAndLeavesNothing(t *testing.T) {
	u := user{upstream: "127.0.0.1:1", files: map[string]string{".pgpass": "127.0.0.1:1:*:*:secret"}}
	socket, _, err := u.listen(t, strings.NewReplacer())
	pgtest.Check(t, err)
	dir := filepath.Dir(socket.Listeners[0].Addr().String())
	modes := map[string]os.FileMode{dir: 0o700, socket.env["PGPASSFILE"]: 0o600}
	for path, want := range modes {
		info, err := os.Stat(path)
		pgtest.Check(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has the mode %s", path, info.Mode())
		}
	}
	pgtest.Check(t, socket.Remove())
	for path := range modes {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s is still there", path)
		}
	}
}

// Drivers other than libpq ask even a Unix socket for TLS if PGSSLMODE says so.
func TestCommandGetsNoVariableForTLS(t *testing.T) {
	files := map[string]string{".pg_service.conf": "[shop]\nsslmode=require\nssl_min_protocol_version=TLSv1.3"}
	for _, u := range []user{
		{upstream: "host=db sslmode=verify-full sslrootcert=system"},
		{upstream: "postgres://db?ssl=true", env: []string{"PGSSLNEGOTIATION=direct"}},
		{upstream: "db", env: []string{"PGSERVICE=shop"}, files: files},
	} {
		socket, _, err := u.listen(t, strings.NewReplacer())
		pgtest.Check(t, err)
		for _, entry := range socket.Environ() {
			if strings.HasPrefix(entry, "PGSSL") {
				t.Errorf("%s gives the command %s", u.upstream, entry)
			}
		}
	}
}
