package rows

import (
	"bytes"
	"cmp"
	"iter"
	"strconv"
	"strings"

	"github.com/pgpress/pgpress/internal/sql"
)

// A Copy is what is known of a COPY beside its data. Either field may be zero or wrong.
type Copy struct {
	Statement string
	Columns   int
}

// A dialect says where the fields of a line end.
type dialect struct {
	delimiter byte
	quote     byte // 0 in the text format
	// escape hides the next byte: within quotes, or in the text format anywhere. It is 0
	// where there is no need to look for one.
	escape byte
}

func textDialect(delimiter byte) dialect {
	if delimiter == '\t' {
		return dialect{delimiter: delimiter} // A value spells a tab as \t.
	}
	return dialect{delimiter, 0, '\\'}
}

// dialect reads the options that follow STDIN or STDOUT, in the old syntax or the new.
func (c Copy) dialect() (d dialect, ok bool) {
	var lexer sql.Lexer
	var option *byte
	isCSV := false
	for text := []byte(c.Statement); len(text) > 0; {
		kind, n := lexer.Next(text)
		token := text[:n]
		text = text[n:]
		is := func(keyword string) bool { return sql.IsKeyword(bytes.Trim(token, `'"`), keyword) }
		switch {
		case kind == sql.Word && (is("stdin") || is("stdout")):
			d, ok, isCSV, option = dialect{}, true, false, nil
		case kind == sql.Word && is("delimiter"):
			option = &d.delimiter
		case kind == sql.Word && is("quote"):
			option = &d.quote
		case kind == sql.Word && is("escape"):
			option = &d.escape
		case is("csv"):
			isCSV = true
		case kind == sql.String && option != nil:
			*option, option = byteOf(string(token)), nil
		case kind == sql.Symbol && token[0] == ';' && ok:
			text = nil
		}
	}
	if !isCSV {
		return textDialect(cmp.Or(d.delimiter, '\t')), ok
	}
	d.delimiter, d.quote = cmp.Or(d.delimiter, ','), cmp.Or(d.quote, '"')
	if d.escape == d.quote {
		d.escape = 0
	}
	return d, ok
}

// byteOf returns the one byte that a string spells, or 0.
func byteOf(literal string) byte {
	prefix, text, _ := strings.Cut(strings.TrimSuffix(literal, "'"), "'")
	if len(text) > 1 && text[0] == '\\' && prefix != "" {
		if n, err := strconv.ParseUint(text[1:], 8, 8); err == nil {
			return byte(n)
		}
		if n, err := strconv.ParseUint(text[2:], 16, 8); err == nil {
			return byte(n) // after \x or \u
		}
		r, _, _, _ := strconv.UnquoteChar(text, '\'')
		return byte(r)
	}
	if text == "" || text[0] == '\n' {
		return 0
	}
	return text[0]
}

// Delimiters are tried in this order. Of two that fit equally well, the one that is rarer
// within values is the likelier. With no count of columns to go by, only the usual ones are.
const (
	usualDelimiters = "\t\x01\x1f\x1e\x02\x07\b|;,"
	delimiters      = usualDelimiters + "^~!#@&*= :"
)

// shapeOfLine returns the shape of the line at an offset, but for its width. It changes the
// flow's dialect unless that gives the line as many fields as the lines before.
func (b *batchWriter) shapeOfLine(at, end int) shape {
	const sampleSize = 16 << 10
	f, buf := b.flow, b.w.Arena()[:end]
	lines := endingOf(buf[at:], f.shape.ending)
	sample := buf[:min(end, at+max(sampleSize, bytes.IndexByte(buf[at:], lines.last())+1))]
	if width := f.shape.width; f.dialect == (dialect{}) || width < 2 && width != b.copy.Columns || b.fit(f.dialect, lines, sample, at, width, 1) == 0 {
		f.dialect = b.chooseDialect(sample, at, lines)
	}
	return shape{delimiter: f.dialect.delimiter, isCSV: f.dialect.quote != 0, ending: lines}
}

// endingOf returns the ending of the first line in some text, which has come after lines with another or the same.
func endingOf(text []byte, before ending) ending {
	const glance = 4 << 10
	start, newline := text[:min(len(text), glance)], bytes.IndexByte(text, '\n')
	switch returns := bytes.Count(start, []byte("\r")); {
	case newline > 0 && text[newline-1] == '\r':
		return crlf
	case newline < 0 && before == cr, returns > 1+2*bytes.Count(start, []byte("\n")) && text[len(text)-1] != '\n':
		return cr
	}
	return lf
}

// chooseDialect returns the statement's dialect if that fits, whatever else the data may suggest.
// Otherwise it returns the one that fits the most lines, and of those the first that it tries.
func (b *batchWriter) chooseDialect(buf []byte, at int, e ending) dialect {
	const lines, maxVainSearches = 16, 3
	stated, isStated := b.copy.dialect()
	if isStated && b.fit(stated, e, buf, at, b.copy.Columns, 1) > 0 {
		return stated
	}
	chosen := cmp.Or(b.flow.dialect, stated)
	// A search reads the sample dozens of times, so a batch that is no table gets only a few.
	if b.vainSearches == maxVainSearches || bytes.IndexByte(buf[at:], 0) >= 0 {
		return chosen
	}
	possible := min(bytes.Count(buf[at:], []byte{e.last()}), lines)
	if possible == 0 {
		return chosen
	}
	best := 0
	if b.copy.Columns > 0 {
		best = b.fit(chosen, e, buf, at, b.copy.Columns, lines)
		for d := range dialectsOf(buf[at:], delimiters) {
			if best == possible {
				break
			}
			if fitting := b.fit(d, e, buf, at, b.copy.Columns, lines); fitting > best {
				chosen, best = d, fitting
			}
		}
	}
	if best > 0 || buf[at] == '{' || buf[at] == '[' { // A line of JSON is one field.
		return chosen
	}
	best = possible / 2
	for d := range dialectsOf(buf[at:], usualDelimiters) {
		if fitting := b.fit(d, e, buf, at, 0, lines); fitting > best {
			chosen, best = d, fitting
		}
	}
	if best == possible/2 {
		b.vainSearches++
	}
	return chosen
}

// dialectsOf yields those that some text could be in, the likelier first.
func dialectsOf(text []byte, delimiters string) iter.Seq[dialect] {
	return func(yield func(dialect) bool) {
		hasNull := bytes.Contains(text, []byte(textNull))
		for _, delimiter := range []byte(delimiters) {
			if bytes.IndexByte(text, delimiter) < 0 {
				continue
			}
			all := [...]dialect{{delimiter, '"', 0}, textDialect(delimiter), {delimiter, '"', '\\'}, {delimiter, '\'', 0}}
			if delimiter == '\t' || hasNull {
				all[0], all[1] = all[1], all[0]
			}
			for _, d := range all {
				if !yield(d) {
					return
				}
			}
		}
	}
}

// fit counts how many of some lines have the wanted count of fields. If that is 0, they
// must have as many as the first, which has several.
func (b *batchWriter) fit(d dialect, e ending, buf []byte, at, want, lines int) (fitting int) {
	if e == crlf {
		e = lf // Any one line may lack its carriage return.
	}
	for range lines {
		cells, end := d.scanLine(b.grid.cells[:0], buf, at, shape{ending: e}, outsideQuotes)
		b.grid.cells = cells
		if end.state != lineComplete {
			break
		}
		if want = cmp.Or(want, max(len(cells), 2)); len(cells) == want {
			fitting++
		}
		at = end.at
	}
	return fitting
}
