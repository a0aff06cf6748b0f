//go:build unix

package conninfo

import (
	"os"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

func TestPassword(t *testing.T) {
	h := &Host{Name: "::1", Port: "7432", Network: "tcp"}
	for text, want := range map[string]string{
		`\:\:1:7432:shop:alice:p\:w\\:remark`: `p:w\`,
		"*:*:*:*:first\r\n*:*:*:*:second":     "first",
		"\uFEFF*:*:*:*:after a mark":          "after a mark",
		"*:*:*:*: spaces ":                    " spaces ",
		`*:*:*:*:backslash\`:                  `backslash\`,
		"*:*:*:alice\n*:*:*:*:whole line":     "whole line",
		"*:*:*:*:\n*:*:*:*:hidden":            "",
		"*:5432:*:*:other port":               "",
		"db:*:*:*:other host":                 "",
		"localhost:*:*:*:for sockets":         "",
		"*:*:stock:*:other database":          "",
		"*:*:*:bob:other user":                "",
		`\*:*:*:*:a literal star`:             "",
		"#*:*:*:*:comment":                    "",
	} {
		setUp(t, map[string]string{".pgpass": text})
		passfile, err := Keywords{}.ReadPassfile()
		pgtest.Check(t, err)
		if got := passfile.Password(h, "shop", "alice"); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestPassfileThatOthersCanReadIsIgnored(t *testing.T) {
	setUp(t, map[string]string{".pgpass": "*:*:*:*:secret"})
	pgtest.Check(t, os.Chmod(".pgpass", 0o640))
	if text, warning := (Keywords{}).ReadPassfile(); text != "" || warning == nil {
		t.Errorf("got %q, %v", text, warning)
	}
}
