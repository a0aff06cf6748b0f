//go:build slow && unix

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/testkit/command"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// releasedModes are the ways to run the first release. Their flags stay as they are.
var releasedModes = []mode{
	{name: "default", compressesCopy: true},
	{name: "data", connect: []string{"--format=data"}, compressesCopy: true},
	{name: "messages", connect: []string{"--format=messages"}},
	{name: "zstd", connect: []string{"-Z", "zstd"}, compressesCopy: true},
	{name: "lz4", connect: []string{"-Z", "lz4"}},
	{name: "gzip", connect: []string{"-Z", "gzip"}},
	{name: "level", connect: []string{"-Z", "zstd:5"}},
	{name: "level-in-data", connect: []string{"--format=data", "--compression-level=5"}, compressesCopy: true},
	{name: "columns", connect: []string{"--columns"}, compressesCopy: true},
	scopeAll,
	{name: "both", connect: []string{"--columns", "--scope=all"}, serve: scopeAll.serve, compressesCopy: true},
}

// TestFirstRelease puts the first release at one end of the pair, and today's
// command at the other.
func TestFirstRelease(t *testing.T) {
	t.Parallel()
	released := buildFirstRelease(t)
	db := startDatabase(t, pgtest.Options{})
	direct := db.recordDirectly()
	for name, r := range map[string]route{
		"as serve":   {serveBinary: released},
		"as connect": {connectBinary: released},
	} {
		t.Run(name, func(t *testing.T) {
			inModes(t, releasedModes, func(t *testing.T, m mode) {
				db := &database{db.Cluster, t}
				p := startPair(db, m, r)
				c := db.dial(p.addr())
				direct.compareResults(p, c)
				direct.compareCopies(p, c)
				direct.compareShortQueries(p, c)
			})
		})
	}
}

func buildFirstRelease(t *testing.T) string {
	binary := pgpress + "-released"
	err := command.BuildFirstRelease(binary)
	if errors.Is(err, command.ErrNoRelease) {
		t.Skipf("%v, so nothing was run against it", err)
	}
	pgtest.Check(t, err)
	return binary
}

var (
	resultFormats = []int16{pgproto3.TextFormat, pgproto3.BinaryFormat}
	copyFormats   = []string{"text", "csv", "binary"}
)

// A recording has the table orders as a direct connection delivers it.
type recording struct {
	results map[int16]string  // by format
	copies  map[string]string // by format
	short   string
}

func (db *database) recordDirectly() recording {
	c := db.dial(db.Addr())
	r := recording{results: map[int16]string{}, copies: map[string]string{}, short: c.shortResults(db.t)}
	for _, format := range resultFormats {
		r.results[format] = c.result(db.t, allOrders, format)
	}
	for _, format := range copyFormats {
		r.copies[format] = c.copyOut(db.t, allOrders, format)
	}
	return r
}

// releasedShare is what the weakest algorithm, lz4, must bring orders down to.
const releasedShare = 0.45

func (r recording) compareResults(p *pair, c client) {
	for format, want := range r.results {
		p.savesDownstream(releasedShare, func() {
			same(p.t, fmt.Sprint("rows in format ", format), c.result(p.t, allOrders, format), want)
		})
	}
}

// compareCopies sends each recorded COPY to the server, and fetches it again.
func (r recording) compareCopies(p *pair, c client) {
	for format, want := range r.copies {
		table := "copy_" + format
		pgtest.Check(p.t, c.Exec(c.ctx, "CREATE TEMPORARY TABLE "+table+" (LIKE orders)").Close())
		p.savesOnCopyIn(releasedShare, func() {
			_, err := c.CopyFrom(c.ctx, strings.NewReader(want), "COPY "+table+" FROM STDIN (FORMAT "+format+")")
			pgtest.Check(p.t, err)
		})
		p.savesDownstream(releasedShare, func() {
			same(p.t, "COPY in format "+format, c.copyOut(p.t, "TABLE "+table+" ORDER BY id", format), want)
		})
	}
}

// compareShortQueries also shows that scope all is in force where it was asked
// for, since nothing else in the first release compresses a query.
func (r recording) compareShortQueries(p *pair, c client) {
	compare := func() { same(p.t, "short results", c.shortResults(p.t), r.short) }
	if slices.Contains(p.mode.connect, "--scope=all") {
		p.savesOnCopyIn(0.5, compare)
	} else {
		compare()
	}
}

// result returns a query's rows, with each value's length before it.
func (c client) result(t *testing.T, query string, format int16) string {
	var text []byte
	rows := c.ExecParams(c.ctx, query, nil, nil, nil, []int16{format})
	for rows.NextRow() {
		for _, value := range rows.Values() {
			if value == nil {
				text = append(text, "null "...)
			} else {
				text = fmt.Appendf(text, "%d:%s ", len(value), value)
			}
		}
		text = append(text, '\n')
	}
	_, err := rows.Close()
	pgtest.Check(t, err)
	return string(text)
}

func (c client) shortResults(t *testing.T) string {
	var text strings.Builder
	for limit := range 30 {
		text.WriteString(c.result(t, fmt.Sprint("SELECT * FROM orders LIMIT ", limit), pgproto3.TextFormat))
	}
	return text.String()
}

func (c client) copyOut(t *testing.T, query, format string) string {
	var text strings.Builder
	_, err := c.CopyTo(c.ctx, &text, "COPY ("+query+") TO STDOUT (FORMAT "+format+")")
	pgtest.Check(t, err)
	return text.String()
}
