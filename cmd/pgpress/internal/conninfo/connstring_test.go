package conninfo

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

func TestKeywords(t *testing.T) {
	for connString, want := range map[string]Keywords{
		"": {},
		`user = a\ b  password='it\'s x=y \\' options='' dbname=d=e`: {"user": "a b", "password": `it's x=y \`, "options": "", "dbname": "d=e"},
		"postgres://db:7432": {"host": "db", "port": "7432"},
		"postgresql://al%40ice:p%3A+w@a:1,[::1]:2/my%20db?options=-c%20a%3Db&user=bob": {
			"user": "bob", "password": "p:+w", "dbname": "my db", "options": "-c a=b", "host": "a,::1", "port": "1,2",
		},
	} {
		if got, err := parseAddress(connString); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", connString, got, err, want)
		}
	}
}

func summarizePgconn(c *pgconn.Config) string {
	first := &pgconn.FallbackConfig{Host: c.Host, Port: c.Port, TLSConfig: c.TLSConfig}
	text := fmt.Sprintf("%q %q %q %q", c.User, c.Password, c.Database, c.RuntimeParams["application_name"])
	for _, attempt := range append([]*pgconn.FallbackConfig{first}, c.Fallbacks...) {
		_, address := pgconn.NetworkAddress(attempt.Host, attempt.Port)
		text += fmt.Sprintf(" %s,tls=%t", address, attempt.TLSConfig != nil)
	}
	return text
}

func summarize(info *Info) string {
	k := info.Keywords
	text := fmt.Sprintf("%q %q %q %q", k.Get("user"), k.Get("password"), k.Get("dbname"), k.ApplicationName())
	for _, h := range info.Hosts {
		for _, attempt := range h.TLSAttempts {
			text += fmt.Sprintf(" %s,tls=%t", h.Address, attempt != nil)
		}
	}
	return text
}

func TestStringsMeanWhatTheyMeanToPgconn(t *testing.T) {
	setUp(t, nil, "PGPORT=6000", "PGUSER=carol", "PGAPPNAME=app")
	for _, text := range []string{
		"host=a\n\tport = 1 database=x dbname=y application_name=", `host='a'user='b\\' password=c'd a.b=\'`,
		"host=a options='' password= dbname=x", "host=a,,b port=1,,2 sslmode=allow", "password=пароль dbname=\xff",
		"postgres://", "postgres://:1", "postgres://@/", "postgres://u:p:q@a,b/d/e?", "postgres://%2Frun%2Fpg/?port=1&",
		"postgres://[::1],[fe80::1%25lo]:2?host=c,d&application_name=", "postgres://a?sslmode=disable&ssl=true",
		"postgres://a?ssl=true&sslmode=disable", "postgres://u:p?w#@a/?password=a+b",
	} {
		want, err := pgconn.ParseConfig(text)
		pgtest.Check(t, err)
		got, err := Parse(text)
		pgtest.Check(t, err)
		if summarize(got) != summarizePgconn(want) {
			t.Errorf("%q gives %s, want %s", text, summarize(got), summarizePgconn(want))
		}
	}
}

func TestErrorsHoldNoPassword(t *testing.T) {
	setUp(t, nil)
	for text, want := range map[string]string{
		"host=db password = secret port=x":          "invalid port",
		"host=db sslpassword=secret sslmode=strict": "sslmode=strict is invalid",
		"host=db password=top secret port=1":        "expected keyword=value at byte 22",
		"host=db password='secret":                  "expected keyword=value at byte 9",
		"postgres://u:secret%@db":                   "the URL's password has a %",
		"postgres://db?password=top&secret":         "a URL's parameters must be",
		"postgres://db?a%3Db%20c=1":                 "a URL's parameters must be",
		"postgres://u:secret@[::1":                  "expected an IPv6 address",
		"postgres://u:secret@db?password=x%00y":     "the value of password holds a NUL",
		"postgres://u:secret/x@db":                  "invalid port",
	} {
		if _, err := Parse(text); !strings.HasPrefix(fmt.Sprint(err), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gives %v, want %q and no password", text, err, want)
		}
	}
}
