package server

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/examples/internal/sqltext"
)

// binaryCopyHeader is the signature, no flags, and no header extension.
const binaryCopyHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"

// copySpec is a parsed COPY statement.
type copySpec struct {
	table  string // quoted; "" in COPY (query)
	query  string // yields the rows to send, or the columns to fill
	in     bool
	format int16
}

func (c *copySpec) formatCodes(columns int) []uint16 {
	return slices.Repeat([]uint16{uint16(c.format)}, columns)
}

func (s *session) copy(ctx context.Context, stmt *statement) (tag string, err error) {
	spec, err := parseCopy(stmt)
	if err != nil {
		return "", err
	}
	var rows int64
	if spec.in {
		rows, err = s.copyIn(ctx, spec)
	} else {
		rows, err = s.copyOut(spec)
	}
	return "COPY " + strconv.FormatInt(rows, 10), err
}

func parseCopy(stmt *statement) (*copySpec, error) {
	p := stmt.arguments()
	spec := parseCopySource(p, stmt.Text)
	spec.in = spec.table != "" && p.Accept("from stdin")
	if !spec.in && !p.Accept("to stdout") {
		return nil, errorf(featureNotSupported, "only COPY table FROM STDIN and COPY table or (query) TO STDOUT are supported")
	}
	p.Accept("with")
	if p.Accept("binary", "( format binary )") {
		spec.format = pgproto3.BinaryFormat
	} else {
		p.Accept("( format text )")
	}
	if len(p.Rest()) > 0 {
		return nil, errorf(featureNotSupported, "COPY supports only FORMAT text and FORMAT binary, and no other option")
	}
	if len(stmt.slots) > 0 {
		return nil, errorf(undefinedParameter, "COPY takes no parameters")
	}
	return spec, p.End()
}

func parseCopySource(p *sqltext.Parser, text string) *copySpec {
	if p.Accept("(") {
		query := p.Group()
		if len(query) == 0 {
			p.Expect("select")
			return &copySpec{}
		}
		return &copySpec{query: text[query[0].Start:query[len(query)-1].End]}
	}
	table := quoteNames(p.Path(), ".")
	columns := "*"
	if p.Accept("(") {
		names := []string{p.Name()}
		for p.Accept(",") {
			names = append(names, p.Name())
		}
		p.Expect(")")
		columns = quoteNames(names, ", ")
	}
	return &copySpec{table: table, query: "SELECT " + columns + " FROM " + table}
}

func quoteNames(names []string, separator string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = sqltext.QuoteName(name)
	}
	return strings.Join(quoted, separator)
}
