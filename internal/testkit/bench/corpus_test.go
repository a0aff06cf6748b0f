//go:build linux

package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/klauspost/compress/zstd"

	"github.com/pgpress/pgpress/internal/wire"
)

// writeCorpus makes a corpus of one table, t, and adds or replaces the given files.
func writeCorpus(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	description := encode(&pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{{Name: []byte("a")}}})
	result := asReply(slices.Concat(description, bytes.Repeat(hugeRow([]byte("value"), 5), 2000)))
	copied := slices.Concat(
		encode(&pgproto3.CopyOutResponse{ColumnFormatCodes: []uint16{0}}),
		bytes.Repeat(wire.Append(nil, wire.CopyData, []byte("value\n")), 2000),
		encode(&pgproto3.CopyDone{}), completion("COPY 2000"))
	for name, reply := range map[string][]byte{"t.text.zst": result, "t.binary.zst": result, "t.copy.zst": copied} {
		must(os.WriteFile(filepath.Join(dir, name), zstd.EncodeTo(nil, reply), 0o644))
	}
	for name, text := range files {
		must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

func measureCorpus(t *testing.T, name string, files map[string]string) (r *report, err error) {
	defer catch(&err)
	o := options{corpus: writeCorpus(t, files), passes: 1}
	b := newBench(t.Context(), o)
	defer b.close()
	return b.run(get(choose([]string{name}, o))[0]), nil
}

func TestKnownSizesAreTheYardstick(t *testing.T) {
	own := get(measureCorpus(t, "tables", nil))
	known := get(measureCorpus(t, "tables", map[string]string{"bytes.tsv": "reply\tstandard\txz_6\nt.text\t2\t1\nt.copy\t-\t-\n"}))
	text := known.tables[0]
	if header, row := text.rows[0], text.rows[1]; header[len(header)-1] != "xz_6" || row[len(row)-1] != "0.500" {
		t.Errorf("xz_6 is not half of the standard:\n%s", text)
	}
	if !known.checks[0].missed() || known.checks[0].value <= own.checks[0].value {
		t.Errorf("against 2 bytes got %+v, and without bytes.tsv %+v", known.checks[0], own.checks[0])
	}
	if got, want := known.tables[2].String(), own.tables[2].String(); got != want {
		t.Errorf("unknown sizes changed the table to\n%swant\n%s", got, want)
	}
}

func TestFaultyCorpusIsRefused(t *testing.T) {
	for name, content := range map[string]string{
		"bytes.tsv":  "reply\tstandard\nt.text\tmany\n",
		"t.text.zst": "not zstd",
		"t.copy.zst": string(zstd.EncodeTo(nil, queryMessage("no reply"))),
	} {
		if _, err := measureCorpus(t, "tables", map[string]string{name: content}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want an error that names %s", err, name)
		}
	}
}

func TestApplicationTraffic(t *testing.T) {
	talk, _ := loadCorpus(writeCorpus(t, nil), "").applicationTraffic(10)
	if len(talk) != 600 {
		t.Fatalf("%d turns, want 300 queries and their replies", len(talk))
	}
	if want := `SELECT "t"."a" FROM "t" LIMIT 10 OFFSET `; !bytes.Contains(talk[0].plain, []byte(want)) {
		t.Errorf("got the query %q, want %q", talk[0].plain, want)
	}
	if _, rows := splitResult(talk[1].plain); len(rows) != 10 {
		t.Errorf("the reply has %d rows", len(rows))
	}
	if size := wireSize(defaultMode, talk); size <= 0 || size >= talk.plainSize() {
		t.Errorf("%d bytes became %d", talk.plainSize(), size)
	}
}
