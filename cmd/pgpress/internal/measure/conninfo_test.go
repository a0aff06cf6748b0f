package measure

import (
	"fmt"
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

func TestConninfoAsPeopleTypeIt(t *testing.T) {
	cluster := pgtest.Start(t, pgtest.Options{TLS: true, HBA: []string{"hostssl all all 127.0.0.1/32 trust"}})
	t.Setenv("PGUSER", pgtest.User)
	t.Setenv("PGHOST", pgtest.Host)
	t.Setenv("PGPORT", fmt.Sprint(cluster.Port))
	for text, database := range map[string]string{
		"":                            "postgres",
		"template1":                   "template1",
		cluster.Addr() + "/template1": "template1",
		cluster.ConnString("compression=zstd", "keepalives_idle=5"): "postgres",
		"dbname = template1 gssencmode=disable search_path=public":  "template1",
		"host=not..a..name hostaddr=" + pgtest.Host:                 "postgres",
		"host='' hostaddr=" + pgtest.Host:                           "postgres",
	} {
		cfg, err := ParseConninfo(text)
		pgtest.Check(t, err)
		report, err := Query(t.Context(), cfg, "SELECT WHERE current_database() = '"+database+"'", func(Progress) {})
		if err != nil || report.Rows != 1 {
			t.Errorf("%q did not lead to %s: %v", text, database, err)
		}
	}
}
