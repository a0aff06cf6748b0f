//go:build slow && unix

package e2e

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"hash"
	"strconv"
	"strings"
)

// copiedTable is where batches are copied to.
const copiedTable = "CREATE TABLE copied (batch int, i int, token text, note text)"

// A batch is rows that PostgreSQL and the test can each make by themselves. No
// two batches share a row, so one that reaches the wrong connection shows.
type batch struct{ id, rows int }

// sql selects the rows from first to last, and evaluates the guard before each.
// It streams: a function in FROM would make all rows first.
func (b batch) sql(first, last int, guard string) string {
	return fmt.Sprintf(`SELECT %[1]d, i, md5('%[1]d:' || i), CASE WHEN i %% 7 > 0 THEN repeat('note ', i %% 23) END
		FROM (SELECT generate_series(%d, %d) i) s WHERE %s`, b.id, first, last, guard)
}

func (b batch) all() string { return b.sql(1, b.rows, "true") }

// appendRow adds a line in COPY's text format.
func (b batch) appendRow(text []byte, i int) []byte {
	note := `\N`
	if i%7 > 0 {
		note = strings.Repeat("note ", i%23)
	}
	return fmt.Appendf(text, "%d\t%d\t%x\t%s\n", b.id, i, md5.Sum(fmt.Appendf(nil, "%d:%d", b.id, i)), note)
}

func (b batch) text() (text []byte) {
	for i := range b.rows {
		text = b.appendRow(text, i+1)
	}
	return text
}

func (b batch) checksum() string { return fmt.Sprintf("%x", md5.Sum(b.text())) }

// copiedChecksums asks the server itself for the checksum of each batch in the table.
func (db *database) copiedChecksums() map[int]string {
	db.t.Helper()
	checksums := map[int]string{}
	for line := range strings.FieldsSeq(db.query(db.Addr(), `SELECT batch,
		md5(string_agg(concat_ws(E'\t', batch, i, token, coalesce(note, '\N')) || E'\n', '' ORDER BY i)) FROM copied GROUP BY batch`)) {
		text, checksum, _ := strings.Cut(line, "|")
		id, err := strconv.Atoi(text)
		if err != nil {
			db.t.Fatalf("the table holds a batch %q", text)
		}
		checksums[id] = checksum
	}
	return checksums
}

// A receipt sums up the rows that have crossed, as lines of COPY's text format.
type receipt struct {
	sum  hash.Hash
	rows int
}

func newReceipt() *receipt { return &receipt{sum: md5.New()} }

func (r *receipt) Write(lines []byte) (int, error) {
	r.rows += bytes.Count(lines, []byte("\n"))
	return r.sum.Write(lines)
}

func (r *receipt) add(row [][]byte) {
	for i, value := range row {
		if i > 0 {
			r.sum.Write([]byte("\t"))
		}
		if value == nil {
			value = []byte(`\N`)
		}
		r.sum.Write(value)
	}
	r.sum.Write([]byte("\n"))
	r.rows++
}

// isFrom reports whether the rows so far are the first of a batch, so it also
// judges a result that was cut short.
func (r *receipt) isFrom(b batch) bool {
	return fmt.Sprintf("%x", r.sum.Sum(nil)) == batch{b.id, r.rows}.checksum()
}
