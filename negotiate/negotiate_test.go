package negotiate_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/negotiate"
)

const (
	data     = "_pq_.compression"
	messages = "_pq_.supported_compressions"
	prefer   = "_pq_.pgpress_prefer"
	columns  = "_pq_.pgpress_columns"
	repeats  = "_pq_.pgpress_repeats"
	scopeAll = "_pq_.pgpress_scope_all"
	method   = "protocol_backend_compression"
	allowed  = method + "_allowed_algorithms"
)

type parameters = map[string]string

func Example() {
	offer, _ := negotiate.Offer{}.With(map[string]string{"compression": "lz4"})
	startup := &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: offer.Parameters()}

	agreed, _ := negotiate.Server(startup, guc.Default())
	method, _ := agreed.Settings.Show("protocol_backend_compression")
	fmt.Println(agreed.Format, method)
	// Output: messages lz4
}

// answer sums up a server's answer: the format, the method and what it declines.
func answer(t *testing.T, asked, configured parameters) string {
	t.Helper()
	settings := guc.Default()
	for name, value := range configured {
		if err := settings.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	agreed, err := negotiate.Server(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: asked}, settings)
	if refusal := new(guc.Error); errors.As(err, &refusal) {
		return refusal.Code
	}
	if (agreed.Format == negotiate.NoFormat) == (agreed.Reason == "") {
		t.Errorf("format %s has the reason %q", agreed.Format, agreed.Reason)
	}
	summary := []string{agreed.Paired().Acknowledgement(), agreed.Settings.Current().Compression.String()}
	if agreed.Reply != nil {
		summary = append(summary, agreed.Reply.UnrecognizedOptions...)
	}
	return strings.Join(summary, " ")
}

func TestServer(t *testing.T) {
	for _, c := range []struct {
		asked, configured parameters
		want              string
	}{
		{nil, nil, "none none"},
		{nil, parameters{method: "zstd"}, "none none"},
		{parameters{method: "zstd"}, nil, "0A000"},
		{parameters{"_pq_.other": ""}, nil, "none none _pq_.other"},

		{parameters{data: "zstd"}, nil, "data zstd"},
		{parameters{data: "zstd"}, parameters{method: "zstd:level=7,long"}, "data zstd:7"},
		{parameters{data: "zstd"}, parameters{method: "lz4:7"}, "data zstd"},
		{parameters{data: "zstd", method: "none"}, nil, "data none"},
		{parameters{data: "zstd", method: "lz4"}, nil, "0A000"},
		{parameters{data: "zstd", method: "zstd:long"}, nil, "0A000"},
		{parameters{data: "lz4"}, nil, "none none " + data},
		{parameters{data: "ZSTD"}, nil, "none none " + data},
		{parameters{data: "zstd"}, parameters{"protocol_compression": "off"}, "none none " + data},
		{parameters{data: "zstd"}, parameters{allowed: "lz4"}, "none none " + data},

		{parameters{messages: "zstd,lz4"}, nil, "messages none"},
		{parameters{messages: ` brotli, "lz4" `}, parameters{method: "lz4"}, "messages lz4"},
		{parameters{messages: "lz4"}, parameters{method: "zstd"}, "messages none"},
		{parameters{messages: "lz4", "options": "-c " + method + "=zstd"}, nil, "0A000"},
		{parameters{messages: "zstd,lz4", "options": "-c " + method + "=zstd", method: "lz4"}, nil, "messages lz4"},
		{parameters{messages: "zstd", method: "zstd:10"}, nil, "0A000"},
		{parameters{messages: "zstd", method: "bogus"}, nil, "42601"},
		{parameters{messages: "zstd", allowed: "zstd"}, nil, "42501"},
		{parameters{messages: "brotli"}, nil, "none none " + messages},
		{parameters{messages: "zstd"}, parameters{allowed: "none"}, "none none " + messages},

		{parameters{data: "zstd", messages: "lz4"}, nil, "data zstd " + messages},
		{parameters{data: "zstd", messages: "lz4", method: "lz4"}, nil, "messages lz4 " + data},
		{parameters{data: "zstd", messages: "lz4"}, parameters{"protocol_compression": "off"}, "messages none " + data},

		{parameters{data: "zstd", columns: "3"}, nil, "data,columns zstd"},
		{parameters{data: "zstd", columns: "1"}, nil, "data zstd " + columns},
		{parameters{data: "zstd", columns: "3"}, parameters{"pgpress.allow_columns": "off"}, "data zstd " + columns},
		{parameters{messages: "zstd", columns: "3"}, nil, "messages none " + columns},
		{parameters{data: "zstd", columns: "3", repeats: "2"}, nil, "data,columns,repeats zstd"},
		{parameters{data: "zstd", columns: "3", repeats: "2"}, parameters{"pgpress.allow_repeats": "off"}, "data,columns zstd " + repeats},
		{parameters{data: "zstd", scopeAll: "1"}, nil, "data zstd " + scopeAll},
		{parameters{data: "zstd", scopeAll: "1", columns: "3"}, parameters{"pgpress.allow_scope_all": "on"}, "data,columns,scope_all zstd"},

		{parameters{data: "zstd", prefer: "zstd:5"}, nil, "data zstd:5"},
		{parameters{data: "zstd", prefer: "zstd:12"}, nil, "data zstd:9"},
		{parameters{messages: "zstd,lz4", prefer: "lz4:12"}, parameters{"pgpress.max_level": "4"}, "messages lz4:4"},
		{parameters{messages: "zstd,lz4", prefer: "lz4"}, nil, "messages lz4"},
		{parameters{messages: "zstd,lz4", prefer: "lz4"}, parameters{allowed: "zstd"}, "messages none " + prefer},
		{parameters{data: "zstd", prefer: "brotli"}, nil, "data zstd " + prefer},
	} {
		if got := answer(t, c.asked, c.configured); got != c.want {
			t.Errorf("%v to a server with %v: got %q, want %q", c.asked, c.configured, got, c.want)
		}
	}
}

func TestServerAnswersANewerVersion(t *testing.T) {
	agreed, err := negotiate.Server(&pgproto3.StartupMessage{ProtocolVersion: 3<<16 | 9999}, guc.Settings{})
	if err != nil || agreed.Reply.NewestMinorProtocol != pgproto3.ProtocolVersion32 {
		t.Errorf("got %+v, %v", agreed, err)
	}
}

func TestOffers(t *testing.T) {
	for _, c := range []struct{ mode, level, format, want string }{
		{"off", "", "", "none none"}, {"none", "", "", "none none"}, {"0", "5", "data", "none none"},
		{"", "", "", "data zstd"}, {"Prefer", "", "", "data zstd"}, {"on", "", "", "data zstd"}, {"'zstd'", "", "", "data zstd"},
		{"lz4", "", "", "messages lz4"}, {"zstd:5", "", "", "data zstd:5"}, {"zstd:long", "", "", "messages zstd:long"},
		{"zstd", "", "Messages", "messages zstd"}, {"zstd", "5", "data", "data zstd:5"},
		{"zstd", "3", "", "data zstd"}, {"zstd:3", "", "", "data zstd"}, {"zstd", "5", "", "data zstd:5"},
		{"prefer", "12", "", "data zstd:9"}, {"prefer", "5", "", "data zstd:5"}, {"prefer", "", "messages", "messages zstd"},
	} {
		keywords := parameters{"compression": c.mode, "compression_level": c.level, "compression_format": c.format, "user": "u"}
		offer, err := negotiate.Offer{}.With(keywords)
		if got := answer(t, offer.Parameters(), nil); got != c.want || err != nil || len(keywords) != 1 {
			t.Errorf("%+v: got %q, %v, leaving %v", c, got, err, keywords)
		}
		if _, set := offer.Parameters()["options"]; set && offer.Mode == negotiate.Prefer {
			t.Errorf("%+v sends a setting, which a stock server refuses", c)
		}
	}
}

func TestBadOffers(t *testing.T) {
	for want, keywords := range map[string]parameters{
		"off, prefer or a method": {"compression": "maybe"},
		"to 22":                   {"compression_level": "23"},
		"compression_level":       {"compression_level": "high"},
		"data or messages":        {"compression_format": "rows"},
		"rows or all":             {"compression_scope": "everything"},
		"need the CompressedData": {"compression_format": "messages", "compression_columns": "on"},
		"CompressedMessages":      {"compression": "lz4", "compression_format": "data"},
	} {
		if _, err := (negotiate.Offer{}).With(keywords); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestOutcome(t *testing.T) {
	required := negotiate.Offer{Mode: negotiate.Require}
	if terms, confirmed, err := required.Outcome([]string{"_pq_.other"}, ""); terms.Format != negotiate.CompressedData || confirmed || err != nil {
		t.Errorf("silence gives %v, %v, %v", terms, confirmed, err)
	}
	if _, confirmed, _ := required.Outcome(nil, "data, future"); !confirmed {
		t.Error("an acknowledgement with an unknown item does not confirm")
	}
	if _, confirmed, _ := required.Outcome([]string{columns}, ""); !confirmed {
		t.Error("a reply that declines only an extension does not confirm")
	}
	if _, _, err := required.Outcome([]string{data}, ""); !errors.Is(err, negotiate.ErrDeclined) {
		t.Errorf("a refusal gives %v", err)
	}
	if terms, _, err := (negotiate.Offer{}).Outcome([]string{data}, ""); terms.Format != negotiate.NoFormat || terms.Reason == "" || err != nil {
		t.Errorf("a refusal of a preference gives %v, %v", terms, err)
	}
}

func TestOnlyAnAcknowledgementTurnsAnExtensionOn(t *testing.T) {
	offer, err := negotiate.Offer{}.With(parameters{"compression": "zstd:5", "compression_columns": "on"})
	if got := answer(t, offer.Parameters(), nil); got != "data,columns zstd:5" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for acknowledgement, want := range map[string]negotiate.Extensions{"": {}, "data": {}, "data,columns,scope_all": {Columns: true}} {
		if terms, _, err := offer.Outcome([]string{scopeAll}, acknowledgement); terms.Extensions != want || err != nil {
			t.Errorf("%q gives %+v, %v", acknowledgement, terms, err)
		}
	}
}

func TestDefaultExtensions(t *testing.T) {
	for _, c := range []struct {
		keywords parameters
		want     string
	}{
		{nil, "data,columns,repeats zstd"},
		{parameters{"compression": "zstd"}, "data,columns,repeats zstd"},
		{parameters{"compression_level": "6"}, "data,columns,repeats zstd:6"},
		{parameters{"compression": "zstd:6", "compression_columns": "on"}, "data,columns,repeats zstd:6"},
		{parameters{"compression_repeats": "off"}, "data,columns zstd"},
		{parameters{"compression_columns": "off"}, "data zstd"},
		{parameters{"compression_columns": "off", "compression_repeats": "on"}, "data,repeats zstd"},
		{parameters{"compression_format": "data"}, "data zstd"},
		{parameters{"compression_format": "data", "compression_columns": "on"}, "data,columns zstd"},
		{parameters{"compression": "zstd:6"}, "data,columns,repeats zstd:6"},
		{parameters{"compression": "zstd", "compression_level": "9"}, "data,columns,repeats zstd:9"},
		{parameters{"compression": "zstd:9", "compression_columns": "off"}, "data zstd:9"},
		{parameters{"compression": "zstd:9", "compression_format": "messages"}, "messages zstd:9"},
		{parameters{"compression": "lz4", "compression_repeats": "off"}, "messages lz4"},
		{parameters{"compression": "off"}, "none none"},
	} {
		name := fmt.Sprint(c.keywords)
		offer, err := negotiate.Offer{}.With(c.keywords)
		if got := answer(t, offer.WithDefaultExtensions().Parameters(), nil); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", name, got, err, c.want)
		}
	}
}

func TestAdaptiveIsAskedForWithAnOptionThatAStockServerDeclines(t *testing.T) {
	offer, err := negotiate.Offer{}.With(parameters{"compression_adaptive": "on"})
	if _, isSetting := offer.Parameters()["options"]; err != nil || isSetting {
		t.Fatalf("got %v, %v", offer.Parameters(), err)
	}
	agreed, err := negotiate.Server(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: offer.Parameters()}, guc.Default())
	if err != nil || agreed.Reply != nil || !agreed.Settings.Current().Adaptive {
		t.Errorf("got %+v, %v", agreed, err)
	}
}

func TestImpliedCompressedMessagesHasAFrameForEachTransaction(t *testing.T) {
	for _, method := range []compress.Method{{Algorithm: compress.LZ4}, {Algorithm: compress.Gzip, Level: 2}, {Algorithm: compress.Zstd, Long: true}} {
		for _, mode := range []negotiate.Mode{negotiate.Prefer, negotiate.Require} {
			for format, wantFrames := range map[negotiate.Format]bool{negotiate.NoFormat: true, negotiate.CompressedMessages: false} {
				offer := negotiate.Offer{Mode: mode, Method: method, Format: format}
				asked := offer.Parameters()
				agreed, err := negotiate.Server(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: asked}, guc.Default())
				if err != nil {
					t.Fatal(err)
				}
				got := agreed.Settings.Current()
				if agreed.Format != negotiate.CompressedMessages || agreed.Reply != nil || got.Compression != method || got.TransactionFrame != wantFrames {
					t.Errorf("%+v gives %+v with %+v", offer, agreed, got)
				}
				for name := range asked {
					if mode == negotiate.Prefer && !startup.IsOurOption(name) {
						t.Errorf("%+v sends %s, which a stock server refuses", offer, name)
					}
				}
			}
		}
	}
}

func TestReloadAppliesToOpenConnections(t *testing.T) {
	for _, c := range []struct {
		asked       parameters
		name, value string
		want        string
	}{
		{parameters{data: "zstd", method: "zstd:9"}, "pgpress.max_level", "5", "zstd:5"},
		{parameters{messages: "lz4", method: "lz4:9"}, "pgpress.max_level", "5", "lz4:5"},
		{parameters{data: "zstd"}, "protocol_compression", "off", "none"},
		{parameters{messages: "zstd", method: "zstd"}, "protocol_compression", "off", "zstd"},
		{parameters{data: "zstd", scopeAll: "1"}, "pgpress.allow_scope_all", "off", "none"},
		{parameters{data: "zstd"}, "pgpress.allow_scope_all", "off", "zstd"},
	} {
		original := guc.Default()
		original.AllowScopeAll = true
		agreed, err := negotiate.Server(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: c.asked}, original)
		if err != nil {
			t.Fatal(err)
		}
		before := agreed.Settings.Current().Compression
		changed := original
		if err := errors.Join(changed.Set(c.name, c.value), agreed.Settings.Reload(changed)); err != nil {
			t.Fatal(err)
		}
		if got := agreed.Settings.Current().Compression.String(); got != c.want {
			t.Errorf("%v after %s=%s: got %s, want %s", c.asked, c.name, c.value, got, c.want)
		}
		if err := agreed.Settings.Reload(original); err != nil || agreed.Settings.Current().Compression != before {
			t.Errorf("%v does not return to %s: %v", c.asked, before, err)
		}
	}
}

func TestReloadLowersALevelThatIsNoLongerTheServersOwn(t *testing.T) {
	settings := guc.Default()
	settings.Compression = compress.Method{Algorithm: compress.Zstd, Level: 9}
	agreed, err := negotiate.Server(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: parameters{data: "zstd"}}, settings)
	if err != nil {
		t.Fatal(err)
	}
	settings.MaxLevel = 5
	for _, c := range []struct{ configured, want int }{{9, 9}, {0, 5}} {
		settings.Compression.Level = c.configured
		if err := agreed.Settings.Reload(settings); err != nil {
			t.Fatal(err)
		}
		if got := agreed.Settings.Current().Compression.Level; got != c.want {
			t.Errorf("with the server's level at %d, got %d, want %d", c.configured, got, c.want)
		}
	}
}
