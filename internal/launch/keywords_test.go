package launch

import (
	"maps"
	"testing"
)

func TestKeywords(t *testing.T) {
	t.Setenv("PGSERVICE", "")
	for connString, want := range map[string]map[string]string{
		"": {},
		`user = a\ b  password='it\'s x=y \\' options='' dbname=d=e`: {"user": "a b", "password": `it's x=y \`, "options": "", "dbname": "d=e"},
		"postgres://db:7432": {},
		"postgresql://al%40ice:p%3A+w@a:1,[::1]:2/my%20db?options=-c%20a%3Db&user=bob": {
			"user": "bob", "password": "p:+w", "dbname": "my db", "options": "-c a=b",
		},
	} {
		if got, err := keywords(connString); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", connString, got, err, want)
		}
	}
}
