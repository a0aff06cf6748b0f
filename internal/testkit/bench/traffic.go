//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/wire"
)

// A trafficLoad is an application whose replies all have the same number of rows.
type trafficLoad struct {
	name                string
	rows                int
	byDefault, scopeAll target // share of plain
}

var trafficLoads = []trafficLoad{
	{name: "1 row", rows: 1, byDefault: atMost(0.19), scopeAll: atMost(0.13)},
	{name: "10 rows", rows: 10, byDefault: atMost(0.18), scopeAll: atMost(0.15)},
	{name: "100 rows", rows: 100, byDefault: atMost(0.095), scopeAll: atMost(0.10)},
}

// traffic counts both directions of a connection that carries small queries.
func (b *bench) traffic(r *report) {
	out := r.table("Bytes of both directions, and then shares of that:", b.withModes("Reply", "plain")...)
	for _, load := range trafficLoads {
		talk, _ := b.corpus().applicationTraffic(load.rows)
		row := []string{load.name, commas(talk.plainSize())}
		for _, m := range b.modes {
			share := ratio(wireSize(m, talk), talk.plainSize())
			row = append(row, threePlaces(share))
			switch {
			case m.is(defaultMode):
				r.check(m.name+": "+load.name+", share of plain", "%.3f", share, load.byDefault)
			case m.is(scopeAllMode):
				r.check(m.name+": "+load.name+", share of plain", "%.3f", share, load.scopeAll)
			}
		}
		out.add(row...)
	}
}

// applicationTraffic asks for pages of rows, each from a random place in a random
// table, as an ORM would. The script has the same replies, for a real server.
func (c *corpus) applicationTraffic(rows int) (conversation, script) {
	const exchanges = 300
	sources := c.pageSources(rows)
	random := rand.New(rand.NewPCG(1, uint64(rows)))
	var talk conversation
	replies := script{}
	for range exchanges {
		source := sources[random.IntN(len(sources))]
		offset := random.IntN(len(source.rows) - rows + 1)
		query := fmt.Sprintf("%s LIMIT %d OFFSET %d", source.selectAll, rows, offset)
		page := slices.Concat(source.rows[offset : offset+rows]...)
		replies[query] = slices.Concat(source.description, page, completion(fmt.Sprint("SELECT ", rows)))
		talk = append(talk, exchange(query, replies[query])...)
	}
	return talk, replies
}

// A pageSource is a table that an application reads.
type pageSource struct {
	selectAll   string
	description []byte
	rows        [][]byte
}

// pageSources leaves out tables of documents, and those too short for a page.
func (c *corpus) pageSources(pageRows int) []pageSource {
	const meanRowLimit = 1000
	var sources []pageSource
	for _, t := range c.tables {
		description, rows := splitResult(t.reply(textForm))
		if len(rows) < pageRows || len(t.reply(textForm))/len(rows) >= meanRowLimit {
			continue
		}
		sources = append(sources, pageSource{
			selectAll:   selectEveryColumn(t.name, description),
			description: wire.Append(nil, wire.RowDescription, description),
			rows:        rows,
		})
	}
	if len(sources) == 0 {
		must(errors.New("small queries need a table of 100 rows or more, which average under 1,000 bytes"))
	}
	return sources
}

func selectEveryColumn(table string, description []byte) string {
	var decoded pgproto3.RowDescription
	must(decoded.Decode(description))
	var columns []string
	for _, field := range decoded.Fields {
		columns = append(columns, fmt.Sprintf("%q.%q", table, field.Name))
	}
	return fmt.Sprintf("SELECT %s FROM %q", strings.Join(columns, ", "), table)
}
