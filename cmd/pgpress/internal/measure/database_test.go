package measure

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

func TestConninfoIsReadAsForAProxy(t *testing.T) {
	for text, want := range map[string]string{
		"password = secret port=x": "invalid port",
		"sslcrl=root.crl":          "sslcrl=root.crl cannot be met",
	} {
		if _, err := ParseConninfo(text); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

// holds returns nil if the text leads to a session in which the condition is true.
func holds(t *testing.T, text, condition string) error {
	db, err := ParseConninfo(text)
	if err != nil {
		return err
	}
	report, err := Query(t.Context(), db, []string{"SELECT WHERE " + condition}, func(Progress) {})
	if err == nil && report.Rows != 1 {
		return fmt.Errorf("%s is false", condition)
	}
	return err
}

// silentPort accepts connections and never answers.
func silentPort(t *testing.T) int {
	ln, err := net.Listen("tcp", pgtest.Host+":0")
	pgtest.Check(t, err)
	t.Cleanup(func() { ln.Close() })
	return ln.Addr().(*net.TCPAddr).Port
}

func TestConninfoAsPeopleTypeIt(t *testing.T) {
	cluster := pgtest.Start(t, pgtest.Options{TLS: true, HBA: []string{"hostssl all all 127.0.0.1/32 trust"}})
	t.Setenv("PGUSER", pgtest.User)
	t.Setenv("PGHOST", pgtest.Host)
	t.Setenv("PGPORT", fmt.Sprint(cluster.Port))
	const (
		inPostgres = "current_database() = 'postgres'"
		inTemplate = "current_database() = 'template1'"
	)
	for text, condition := range map[string]string{
		"":                            inPostgres,
		"template1":                   inTemplate,
		cluster.Addr() + "/template1": inTemplate,
		cluster.ConnString("compression=zstd", "keepalives_idle=5"): inPostgres,
		"dbname = template1 gssencmode=disable":                     inTemplate,
		"host=not..a..name hostaddr=" + pgtest.Host:                 inPostgres,
		"host='' hostaddr=" + pgtest.Host:                           inPostgres,
		"search_path=shop":                                          "current_setting('search_path') = 'shop'",
		"client_encoding=LATIN1":                                    "pg_client_encoding() = 'LATIN1'",
		"fallback_application_name=report":                          "current_setting('application_name') = 'report'",
		"target_session_attrs=prefer-standby":                       inPostgres,
		// The server would refuse each of these in a startup packet.
		"oauth_client_secret=secret scram_client_key=secret sslkeylogfile=keys":              inPostgres,
		"load_balance_hosts=disable gssdelegation=0 connect_timeout=-1 client_encoding=auto": inPostgres,

		fmt.Sprintf("127.0.0.1:%d,%s?connect_timeout=2", silentPort(t), cluster.Addr()): inPostgres,
	} {
		if err := holds(t, text, condition); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
	for text, want := range map[string]string{
		"target_session_attrs=standby": "not in hot standby",
		"require_auth=scram-sha-256":   "require_auth",
		"channel_binding=require":      "channel binding",
		"sslcertmode=require":          "did not request",
	} {
		if err := holds(t, text, inPostgres); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}

	t.Run("a service that pgconn cannot read", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "services")
		pgtest.Check(t, os.WriteFile(path, []byte("stray\n[shop]\ndbname=template1\n"), 0o600))
		t.Setenv("PGSERVICEFILE", path)
		t.Setenv("PGSERVICE", "shop")
		pgtest.Check(t, holds(t, "", inTemplate))
	})
}

func TestPasswordFileWorksAsForPsql(t *testing.T) {
	cluster := pgtest.Start(t, pgtest.Options{Password: "secret"})
	closedPort, err := pgtest.FreePort()
	pgtest.Check(t, err)
	fill := strings.NewReplacer("$PORT", fmt.Sprint(cluster.Port), "$CLOSED", fmt.Sprint(closedPort)).Replace
	const one, two = "host=127.0.0.1 port=$PORT", "host=127.0.0.1,127.0.0.1 port=$CLOSED,$PORT"
	for name, c := range map[string]struct {
		hosts, file string
		mode        os.FileMode
		works       bool
	}{
		"the user's own database": {one, "127.0.0.1:$PORT:postgres:postgres:secret", 0o600, true},
		"readable by others":      {one, "*:*:*:*:secret", 0o644, false},
		"the second host's":       {two, "*:$CLOSED:*:*:wrong\n*:$PORT:*:*:secret", 0o600, true},
		"only the first host's":   {two, "*:$CLOSED:*:*:secret", 0o600, false},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "pgpass")
			pgtest.Check(t, os.WriteFile(path, []byte(fill(c.file)), c.mode))
			pgtest.Check(t, os.Chmod(path, c.mode))
			t.Setenv("PGPASSFILE", path)
			text := fill(c.hosts) + " user=postgres"
			psqlErr := exec.Command(pgtest.Program(t, "psql"), "-Xw", "-c", "SELECT", text).Run()
			err := holds(t, text, "true")
			if (err == nil) != c.works || (psqlErr == nil) != c.works {
				t.Errorf("measure gives %v, and psql %v", err, psqlErr)
			}
			if err != nil && !strings.Contains(err.Error(), "no password was given") {
				t.Errorf("%v does not name the cause", err)
			}
		})
	}
}
