package records

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"pgregory.net/rapid"

	"github.com/pgpress/pgpress/internal/testkit/property"
	"github.com/pgpress/pgpress/internal/wire"
)

var allOptions = func() (all []Options) {
	for _, o := range []Options{{Columns: true}, {Repeats: true}, {Columns: true, Repeats: true}} {
		for _, o.ScopeAll = range []bool{false, true} {
			for _, o.FromClient = range []bool{false, true} {
				all = append(all, o)
			}
		}
	}
	return all
}()

// anyText joins the pieces of SQL that matter to a lexer, in any order.
var anyText = rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{
	"'", "''", `"`, `\`, "E'", "U&'", "x'", "$", "$$", "$a$", "$1", "--", "/*", "*/", "\n", " ", ", ", "(", ")",
	"1", "1e-", ".", "-", "::", "int", "[]", "[", "]", "ARRAY[", " IN (", "null", "SELECT", "é", "\xff", "\x00",
	strings.Repeat("a 1 ", 70), strings.Repeat("name ", 1300),
})), func(pieces []string) string { return strings.Join(pieces, "") })

var anyField = rapid.OneOf(
	rapid.Just([]byte(nil)),
	rapid.SliceOfN(rapid.Byte(), 0, 20),
	rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 1, 0x7f, 0x80, 0xff}), 2, 8),
	rapid.Map(rapid.StringMatching(`2026-0[12]-1[01] 00:0[01]|[0-9a-f]{0,12}|a? {7,10}b?`), func(s string) []byte { return []byte(s) }),
	rapid.Map(rapid.IntRange(0, 700), func(n int) []byte { return bytes.Repeat([]byte("x"), n) }),
)

func anyMessages(t *rapid.T, fromClient bool) []byte {
	name := func() string { return rapid.SampledFrom([]string{"", "S_1", "_", "a", "stmtcache_0f"}).Draw(t, "name") }
	switch kind := rapid.IntRange(0, 9).Draw(t, "kind"); {
	case kind == 0:
		typ := rapid.SampledFrom([]byte("QPBDECSHTtZ1d\x00")).Draw(t, "type")
		return wire.Append(nil, typ, slices.Concat(rapid.SliceOf(anyField).Draw(t, "body")...))
	case kind == 1:
		size := rapid.SampledFrom([]int{0, 100, wire.WholeLimit, wire.WholeLimit + 1, 150_000}).Draw(t, "size")
		typ := rapid.SampledFrom([]byte("QDTd")).Draw(t, "type")
		return wire.Append(nil, typ, append(bytes.Repeat([]byte("large, 1 "), size)[:max(size-1, 0)], 0))
	case kind == 2:
		return encode(&pgproto3.CopyData{Data: []byte(anyText.Draw(t, "data"))})
	case fromClient && kind < 7:
		return query(anyText.Draw(t, "sql"))
	case fromClient:
		return encode(
			&pgproto3.Parse{Name: name(), Query: anyText.Draw(t, "sql"), ParameterOIDs: rapid.SliceOf(rapid.Uint32()).Draw(t, "types")},
			&pgproto3.Bind{
				DestinationPortal: name(), PreparedStatement: name(),
				ParameterFormatCodes: rapid.SliceOf(rapid.Int16Range(0, 1)).Draw(t, "formats"),
				Parameters:           rapid.SliceOf(anyField).Draw(t, "parameters"),
			},
			&pgproto3.Describe{ObjectType: 'P', Name: name()}, &pgproto3.Execute{Portal: name()}, &pgproto3.Sync{})
	case kind == 3:
		return description(rapid.SliceOf(rapid.StringMatching(`[a-c]{1,2}`)).Draw(t, "names")...)
	case kind == 4:
		return append(complete(rapid.StringMatching(`(SELECT|INSERT 0|BEGIN) ?\d{0,3}`).Draw(t, "tag")), ready...)
	}
	var rows []byte
	width := rapid.IntRange(0, 4).Draw(t, "width")
	for range rapid.IntRange(1, 20).Draw(t, "rows") {
		rows = append(rows, encode(&pgproto3.DataRow{Values: rapid.SliceOfN(anyField, width, width).Draw(t, "fields")})...)
	}
	return rows
}

func TestWhateverIsWrittenComesOutIdentical(t *testing.T) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) {
		l := newLink(rapid.SampledFrom(allOptions).Draw(t, "options"))
		t.Repeat(map[string]func(*rapid.T){
			"send": func(t *rapid.T) {
				var messages []byte
				for range rapid.IntRange(1, 4).Draw(t, "count") {
					messages = append(messages, anyMessages(t, l.options.FromClient)...)
				}
				l.send(t, messages)
			},
			"drop": func(t *rapid.T) {
				drops := []func(){l.encoder.Release, l.encoder.forget, l.endFrame}
				drops[rapid.IntRange(0, len(drops)-1).Draw(t, "which")]()
			},
		})
	})
}

func TestAMessageMayBeCutAndReleasedAnywhere(t *testing.T) {
	for _, o := range allOptions {
		for _, typ := range []byte{wire.CopyData, wire.DataRow, wire.Query} {
			body := binary.BigEndian.AppendUint32([]byte{0, 1}, 30)
			message := wire.Append(nil, typ, append(body, strings.Repeat("abc", 10)...))
			for cut := wire.HeaderSize; cut < len(message); cut++ {
				l := newLink(o)
				l.wrap(t, wire.Segment{Bytes: message[:cut], Starts: []int32{0}})
				if cut%2 == 0 {
					l.encoder.Release()
				}
				rest := slices.Concat(message[cut:], message)
				l.wrap(t, wire.Segment{Bytes: rest, Starts: []int32{int32(len(message) - cut)}, Continues: typ})
				l.endFrame()
			}
		}
	}
}

// FuzzRoundTrip sends any message twice, so that it also meets its own template.
func FuzzRoundTrip(f *testing.F) {
	for _, x := range exchanges {
		for rest := slices.Concat(x.request, x.reply); len(rest) > 0; {
			typ, body, after, _ := wire.Cut(rest)
			f.Add(typ, body)
			rest = after
		}
	}
	f.Fuzz(func(t *testing.T, typ byte, body []byte) {
		message := wire.Append(nil, typ, body)
		for _, o := range []Options{client, server, {Repeats: true, ScopeAll: true, FromClient: true}} {
			l := newLink(o)
			l.send(t, slices.Concat(message, message))
			l.endFrame()
		}
	})
}
