package launch

import (
	"testing"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
)

func TestReaddress(t *testing.T) {
	upstream := &conninfo.Host{Name: "db", Port: "7432"}
	for line, want := range map[conninfo.Passfile]string{
		`db:7432:shop:alice:p\:w`: `C\:\\x:*:shop:alice:p\:w` + "\n",
		"*:*:*:*:any\r\n":         `C\:\\x:*:*:*:any` + "\n",
		"db:5432:*:*:other port":  "",
		"db:7432":                 "",
		`db\`:                     "",
	} {
		if got := readdress(line, upstream, `C:\x`); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}
