package guc_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/negotiate"
)

// FuzzSettings reads one text as "options", as the value of every setting, as a
// METHOD[:DETAIL] and as a client's mode.
func FuzzSettings(f *testing.F) {
	for _, seed := range []string{
		"", "on", " 'TRUE' ", "8kB", "1.5 MB", "0x10", "-1", `"zstd", lz4,`, "zstd:9", "lz4:level=12", "7", "prefer",
		"ZSTD: level = -5, long=off, workers=0", `-c a=b\ c --protocol-backend-compression=zstd -cpgpress.x=\\ -c`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkOptionsAreDivided(t, text)
		checkOptionsCarry(t, text)
		checkMethod(t, text)
		checkMode(t, text)
		for _, name := range everyName {
			checkValue(t, name, text)
		}
	})
}

var everyName = []string{
	"protocol_backend_compression", "protocol_backend_compression_threshold",
	"protocol_backend_compression_number_messages", "protocol_backend_compression_transaction_frame",
	"protocol_backend_compression_allowed_algorithms", "protocol_compression",
	"pgpress.max_level", "pgpress.max_window", "pgpress.allow_columns", "pgpress.allow_scope_all",
}

const blanks = " \t\n\v\f\r"

// argv splits options as PostgreSQL's pg_split_opts does.
func argv(options string) (words []string) {
	inWord := false
	escaped := false
	for i := range len(options) {
		c := options[i : i+1]
		if !escaped && strings.Contains(blanks, c) {
			inWord = false
			continue
		}
		if !inWord {
			words = append(words, "")
			inWord = true
		}
		escaped = !escaped && c == `\`
		if !escaped {
			words[len(words)-1] += c
		}
	}
	return words
}

// checkOptionsAreDivided finds each word either among ours or in the rest, in order.
func checkOptionsAreDivided(t *testing.T, options string) {
	var wantOurs []startup.Parameter
	var wantRest []string
	for words := argv(options); len(words) > 0; {
		n := 1
		setting := ""
		if words[0] == "-c" && len(words) > 1 {
			n = 2
			setting = words[1]
		} else if strings.HasPrefix(words[0], "-c") || strings.HasPrefix(words[0], "--") {
			setting = words[0][2:]
		}
		if name, value, _ := strings.Cut(setting, "="); guc.Owns(name) {
			wantOurs = append(wantOurs, startup.Parameter{Name: name, Value: value})
		} else {
			wantRest = append(wantRest, words[:n]...)
		}
		words = words[n:]
	}
	ours, rest := startup.SplitOptions(options, guc.Owns)
	if !slices.Equal(ours, wantOurs) || !slices.Equal(argv(rest), wantRest) || ours == nil && rest != options {
		t.Fatalf("%q gives %q and %q, want %q and %q", options, ours, rest, wantOurs, wantRest)
	}
}

// checkOptionsCarry sends any value through "options", between two of other people's.
func checkOptionsCarry(t *testing.T, value string) {
	var escaped []byte
	for _, c := range []byte(value) {
		if strings.IndexByte(blanks+`\`, c) >= 0 {
			escaped = append(escaped, '\\')
		}
		escaped = append(escaped, c)
	}
	other := "--a=" + string(escaped)
	ours, rest := startup.SplitOptions(other+" -c pgpress.x="+string(escaped)+" "+other, guc.Owns)
	if !slices.Equal(ours, []startup.Parameter{{Name: "pgpress.x", Value: value}}) || rest != other+" "+other {
		t.Fatalf("%q comes out as %q and %q", value, ours, rest)
	}
}

// shouted is text as somebody else might type it.
func shouted(text string) string {
	upper := []byte(text)
	for i, c := range upper {
		if 'a' <= c && c <= 'z' {
			upper[i] -= 'a' - 'A'
		}
	}
	return " " + string(upper) + "\t"
}

func checkMethod(t *testing.T, text string) {
	m, err := compress.ParseMethod(text)
	if other, otherErr := compress.ParseMethod(shouted(text)); other != m || (err == nil) != (otherErr == nil) {
		t.Fatalf("%q is %v, %v; in capitals it is %v, %v", text, m, err, other, otherErr)
	}
	if again, err := compress.ParseMethod(m.String()); again != m || err != nil || m.Validate() != nil {
		t.Fatalf("%q is %#v, which reads back as %#v, %v", text, m, again, err)
	}
}

func checkValue(t *testing.T, name, text string) {
	settings := guc.Default()
	other := guc.Default()
	err := settings.Set(name, text)
	otherErr := other.Set(shouted(name), shouted(text))
	if !reflect.DeepEqual(settings, other) || (err == nil) != (otherErr == nil) {
		t.Fatalf("%s=%q gives %+v, %v; in capitals %+v, %v", name, text, settings, err, other, otherErr)
	}
	if err == nil {
		checkShow(t, name, settings)
		return
	}
	var refusal *guc.Error
	if !errors.As(err, &refusal) || len(refusal.Code) != 5 || !strings.Contains(refusal.Message, name) ||
		strings.Contains(refusal.Error(), "\x00") || !reflect.DeepEqual(settings, guc.Default()) {
		t.Fatalf("%s=%q fails with %#v, and leaves %+v", name, text, err, settings)
	}
}

// checkShow reads back what SHOW prints.
func checkShow(t *testing.T, name string, settings guc.Settings) {
	session, err := guc.NewSession(settings, nil, func(compress.Method) error { return nil })
	if err != nil {
		t.Fatalf("%+v: %v", settings, err)
	}
	shown, err := session.Show(name)
	again := *session.Current()
	err = errors.Join(err, again.Set(name, shown))
	if err != nil || !reflect.DeepEqual(&again, session.Current()) {
		t.Fatalf("%s shows as %q, which reads back as %+v, %v", name, shown, again, err)
	}
}

// checkMode takes a client's mode to a server that allows everything.
func checkMode(t *testing.T, text string) {
	offer, err := negotiate.Offer{}.With(map[string]string{"compression": text})
	if err != nil || offer == (negotiate.Offer{}) {
		return
	}
	settings := guc.Default()
	settings.MaxLevel = 22
	agreed, err := negotiate.Server(&pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: offer.Parameters(),
	}, settings)
	if err != nil || agreed.Reply != nil || agreed.Settings.Current().Compression != offer.Method {
		t.Fatalf("%q offers %+v, and gets %+v, %v", text, offer, agreed, err)
	}
}
