package conninfo

import (
	"strings"
	"testing"
)

const shop = "[shop]\nhost=db\ndbname=shop\nsslmode=require\n"

func TestServiceFileIsReadAsByLibpq(t *testing.T) {
	for name, c := range map[string]struct{ file, want string }{
		"repeated keywords":     {shop + "sslmode=disable\ndbname=postgres", "shop" + required},
		"a repeated section":    {"[shop]\nhost=db\ndbname=shop\n[shop]\ndbname=postgres\nsslmode=disable", "shop" + preferred},
		"a remark on the name":  {strings.Replace(shop, "]", "] # prod", 1), "shop" + required},
		"strays elsewhere":      {"; note\n[shop2]\nstray\ndbname=two\n" + shop + "[other]\nstray", "shop" + required},
		"spaces and comments":   {strings.ReplaceAll(shop, "\n", " \r\n\r\n # note\r\n\t"), "shop" + required},
		"a byte order mark":     {"\uFEFF" + shop, "shop" + required},
		"a value taken as is":   {"[shop]\nhost=db\ndbname='a=b' \\ # c", `'a=b' \ # c` + preferred},
		"harmless demands":      {shop + "sslcrl=\nssl_min_protocol_version=TLSv1.2", "shop" + required},
		"a revocation list":     {shop + "sslcrl=list", "sslcrl=list cannot be met"},
		"a stray line":          {shop + "secret", "line 5 of the service file"},
		"a space before equals": {shop + "password = secret", "line 5 of the service file"},
		"a nested service":      {shop + "service=other", "line 5 of the service file"},
		"another service":       {"[Shop]\nhost=db", `the service "shop" is not in`},
	} {
		t.Run(name, func(t *testing.T) {
			setUp(t, map[string]string{".pg_service.conf": c.file}, "PGSERVICE=shop")
			for _, text := range []string{"", "service=shop", "postgres://?service=shop"} {
				if got := outcome(text); !strings.HasPrefix(got, c.want) || strings.Contains(got, "secret") {
					t.Errorf("%q gives %q, want %q", text, got, c.want)
				}
			}
		})
	}
}

func TestWhereSettingsComeFrom(t *testing.T) {
	files := map[string]string{
		".pg_service.conf":    shop,
		"named":               "[shop]\nhost=db\ndbname=named",
		"etc/pg_service.conf": "[shop]\ndbname=hidden\n[system]\nhost=db\ndbname=system",
	}
	for _, c := range []struct{ env, text, want string }{
		{"PGDATABASE=hidden PGSSLMODE=disable", "service=shop", "shop" + required},
		{"PGSERVICE=shop", "database=mine sslmode=disable", "mine: clear."},
		{"PGSERVICE=missing PGSYSCONFDIR=etc", "service=shop", "shop" + required},
		{"PGSYSCONFDIR=etc", "service=system", "system" + preferred},
		{"PGSERVICEFILE=named", "service=shop", "named" + preferred},
		{"PGSERVICEFILE=missing", "service=shop servicefile=named", "named" + preferred},
		{"PGSERVICEFILE=missing PGSYSCONFDIR=etc", "service=system", "cannot read the service file: open missing"},
	} {
		t.Run(c.env, func(t *testing.T) {
			setUp(t, files, strings.Fields(c.env)...)
			if got := outcome(c.text); !strings.HasPrefix(got, c.want) {
				t.Errorf("%q gives %q, want %q", c.text, got, c.want)
			}
		})
	}
}
