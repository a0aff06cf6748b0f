package trace

import (
	"regexp"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
)

func traced(direction wire.Direction, regress bool, typ byte, body string) string {
	var out strings.Builder
	s := New(&out, direction, regress)
	for _, b := range wire.Append(nil, typ, []byte(body)) {
		s.Outer([]byte{b}, true)
	}
	return regexp.MustCompile(`^[-0-9]{10} [:.0-9]{15}\t`).ReplaceAllString(strings.TrimSuffix(out.String(), "\n"), "TIME\t")
}

func TestLines(t *testing.T) {
	for _, c := range []struct {
		direction           wire.Direction
		typ                 byte
		body, full, regress string
	}{
		{wire.FromServer, 'D', "\x00\x02\x00\x00\x00\x02é\xff\xff\xff\xff", "B\t16\tDataRow\t 2 2 'é' -1", ""},
		{wire.FromServer, 'D', "\x7f\xff\x7f\xff\xff\xffcut", "B\t13\tDataRow\t 32767 2147483647 'cut'", ""},
		{wire.FromClient, 'Q', "a\nB\x1b[2J\x00", "F\t12\tQuery\t \"a\\x0aB\\x1b[2J\"", ""},
		{wire.FromServer, 'z', "\x03TD\x00(\xb5", "B\t10\tCompressedMessages\t \\x03 \"TD\" '\\x28\\xb5'", "B\tNN\tCompressedMessages\t \\x03 \"TD\" 'BBBB'"},
		{wire.FromServer, 'E', "Mno\x00L7\x00\x00", "B\t12\tErrorResponse\t M \"no\" L \"7\" \\x00", "B\tNN\tErrorResponse\t M \"no\" L \"SSSS\" \\x00"},
		{wire.FromServer, 'K', "\x00\x00\x00\x07key!", "B\t12\tBackendKeyData\t 7 'BBBB'", "B\t12\tBackendKeyData\t NNNN 'BBBB'"},
		{wire.FromServer, 'R', "\x00\x00\x00\x05salt", "B\t12\tAuthenticationMD5Password\t 'BBBB'", "B\tNN\tAuthenticationMD5Password\t 'BBBB'"},
		{wire.FromClient, 'p', "secret\x00", "F\tNN\tPasswordMessage\t 'BBBB'", ""},
		{wire.FromClient, '?', "x", "F\t5\tUnknown message: 3f", ""},
	} {
		if c.regress == "" {
			c.regress = c.full
		}
		if got := traced(c.direction, false, c.typ, c.body); got != "TIME\t"+c.full {
			t.Errorf("got %q, want %q", got, c.full)
		}
		if got := traced(c.direction, true, c.typ, c.body); got != c.regress {
			t.Errorf("in regress mode got %q, want %q", got, c.regress)
		}
	}
}

func TestAHugeMessageIsCutShort(t *testing.T) {
	if got := traced(wire.FromServer, false, 'd', strings.Repeat("x", 2*maxShown)); len(got) > maxShown+100 || !strings.HasSuffix(got, "x' ...") {
		t.Errorf("got %d bytes that end in %q", len(got), got[len(got)-20:])
	}
}

func TestACancelKeyIsMasked(t *testing.T) {
	var out strings.Builder
	New(&out, wire.FromClient, false).Startup(append(startup.Request(startup.CancelRequest), "\x00\x00\x00\x07key!"...))
	if !strings.HasSuffix(out.String(), "F\t16\tCancelRequest\t 1234 5678 7 'BBBB'\n") {
		t.Errorf("got %q", out.String())
	}
}
