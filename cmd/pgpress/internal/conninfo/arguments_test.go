package conninfo

import (
	"strings"
	"testing"
)

func TestDemandsAmongACommandsArguments(t *testing.T) {
	setUp(t, map[string]string{".pg_service.conf": "[strict]\nsslmode=verify-ca\n[afar]\nhost=db\nsslmode=verify-ca"})
	for _, c := range []struct{ upstream, command, refused string }{
		{"", "psql|sslmode=require", "sslmode=require"},
		{"", "psql|-X| dbname = shop  sslmode = 'verify-full' ", "sslmode=verify-full"},
		{"", "psql|postgresql:///shop?ssl=true", "sslmode=require"},
		{"", "psql|-Xdsslmode=require", "sslmode=require"},
		{"", "pg_dump|--dbname=postgres://alice@/shop?sslmode=require", "sslmode=require"},
		{"", "psql|service=strict", "sslmode=verify-ca"},
		{"", "env|PGSERVICE=strict|psql", "sslmode=verify-ca"},
		{"", "env|PGSSLMODE=require|psql", "sslmode=require"},
		{"", "env|PGREQUIRESSL=1|psql", "sslmode=require"},
		{"", "env|DATABASE_URL=postgres:///shop?sslmode=require|app", "sslmode=require"},
		{"", `/bin/bash|-ec|date; pg_dump -d"dbname=shop sslmode=require">out`, "sslmode=require"},
		{"", `nice|sh|-c|PGSSLMODE='require' psql`, "sslmode=require"},
		{"", "psql|ssl_min_protocol_version=TLSv1.3", "ssl_min_protocol_version=TLSv1.3"},
		{"", "psql|sslcert=alice.crt", "sslcert=alice.crt"},
		{"sslmode=require", "psql|sslmode=verify-ca", "sslmode=verify-ca"},
		{"sslmode=require", "psql|sslnegotiation=direct", "sslnegotiation=direct"},
		{"sslmode=verify-full", "psql|sslcrl=list", "sslcrl=list cannot be met"},
		{"sslmode=verify-full sslrootcert=a", "psql|sslmode=verify-full sslrootcert=b", "sslrootcert=b"},

		{"sslmode=verify-full sslrootcert=a", "psql|sslmode=require sslrootcert=a", ""},
		{"sslmode=disable", "psql|sslmode=prefer gssencmode=disable ssl_min_protocol_version=TLSv1.2", ""},
		{"", "psql|host=db sslmode=require", ""},
		{"", "psql|service=afar", ""},
		{"", "psql|-c|ALTER SUBSCRIPTION s CONNECTION 'sslmode=require'", ""},
		{"", `sh|-c|psql -c "SELECT 'sslmode=require'"`, ""},
	} {
		upstream, _ := parsePairs(c.upstream)
		err := upstream.CheckArguments(strings.Split(c.command, "|"))
		if (err == nil) != (c.refused == "") || err != nil && !strings.Contains(err.Error(), c.refused) {
			t.Errorf("%s with the upstream %q gives %v, want %q", c.command, c.upstream, err, c.refused)
		}
	}
}
