package launch

import (
	"testing"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
)

func TestReaddress(t *testing.T) {
	upstream := []*conninfo.Host{{Name: "db", Port: "7432"}, {Name: "::1", Port: "5432"}}
	for line, want := range map[string]string{
		`db:7432:shop:alice:p\:w`: `C\:\\x:*:shop:alice:p\:w` + "\n",
		"*:*:*:*:any\r\n":         `C\:\\x:*:*:*:any` + "\n",
		`\:\:1:*:*:bob:six`:       `C\:\\x:*:*:bob:six` + "\n",
		"db:5432:*:*:other port":  "",
		"db2:7432:*:*:other host": "",
		"localhost:*:*:*:local":   "",
		`\*:*:*:*:a literal star`: "",
		"#db:7432:*:*:comment":    "",
		"db:7432":                 "",
		`db\`:                     "",
	} {
		if got := readdress(line, upstream, `C:\x`); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}
