package rows

import (
	"bytes"
	"hash/maphash"
	"slices"
)

// A placeholders is a range of them that lies in rows of one width.
type placeholders struct{ first, count, width int }

// maxRanges is the most that a statement may have. Any other parameter has a column to itself.
const maxRanges = 32

type preparedStatement struct {
	skeleton uint64
	ranges   []placeholders
}

// maxPrepared bounds those of one connection.
const maxPrepared = 64

// markParse is like mark.
func (r *requests) markParse(piece []byte, at int, beginsMessage, isFirst bool) bool {
	resumes, nameMark := !beginsMessage, -1
	if beginsMessage {
		end := cutName(piece, at)
		if end < 0 {
			clear(r.prepared)
			r.beginGroup(0, r.newTables(0), len(r.all))
			r.next = unknownRequest
		} else {
			r.name = append(r.name[:0], piece[at:end]...)
			if r.namesVary() && end > at {
				nameMark = len(r.all)
				r.markName(parsedName, at, end)
			}
			at = end + 1
			r.beginSQL(at)
		}
	}
	if r.next == inSQL {
		end := len(piece)
		if size := bytes.IndexByte(piece[at:], 0); size >= 0 {
			end, r.next = at+size, inTypes
		}
		isWhole := r.next == inTypes
		r.markSQL(piece[:end], at, resumes, false)
		if !isFirst && (!isWhole || !r.continuesGroup()) {
			return false
		}
		if nameMark >= 0 && !r.continuesGroup() {
			r.all[nameMark].action = putLoose
		}
		r.endStatement(end, isWhole)
		if isWhole {
			r.prepare()
		}
		at = min(end+1, len(piece))
	}
	if r.next != inTypes {
		r.loose(at, len(piece))
	} else if at < len(piece) {
		// Some drivers choose the types by the parameters.
		r.value(slot{r.group.tables + formatTable, 1}, at, len(piece))
	}
	return true
}

// prepare notes the statement of a Parse.
func (r *requests) prepare() {
	g, s := &r.group, &r.statement
	g.name, g.hasName = append(g.name[:0], r.name...), true
	// Its executions count, and not the Parse.
	g.runs--
	g.rows -= min(g.rows, 1)
	if len(r.name) > 0 {
		g.parses++
	}
	if len(s.ranges) == 0 || s.kind != withLiterals {
		delete(r.prepared, string(r.name))
		return
	}
	if r.prepared == nil || len(r.prepared) == maxPrepared {
		r.prepared = map[string]preparedStatement{}
	}
	if known := r.prepared[string(r.name)]; known.skeleton != g.skeleton || !slices.Equal(known.ranges, s.ranges) {
		r.prepared[string(r.name)] = preparedStatement{g.skeleton, slices.Clone(s.ranges)}
	}
}

// A parameter is the next one of a Bind.
type parameter struct {
	index, count int
	ranges       []placeholders // that have not been passed
	table        uint32         // of the first of those
	column       int            // of the next parameter that is in none
}

var nameSeed = maphash.MakeSeed()

// markBindHead marks a Bind up to its formats. It is like mark.
func (r *requests) markBindHead(isFirst bool) bool {
	c, g := &r.bind, &r.group
	r.next = unknownRequest
	portalEnd := cutName(c.piece, c.at)
	nameEnd := -1
	if portalEnd >= 0 {
		nameEnd = cutName(c.piece, portalEnd+1)
	}
	if nameEnd < 0 || nameEnd+1+countSize > len(c.piece) {
		return true
	}
	name := c.piece[portalEnd+1 : nameEnd]
	known := r.prepared[string(name)]
	isSame := g.hasName && bytes.Equal(name, g.name) || known.skeleton != 0 && known.skeleton == g.skeleton
	if !isSame && !isFirst {
		return false
	}
	if !isSame {
		r.beginGroup(known.skeleton, r.newTables(maphash.Bytes(nameSeed, name)), 0)
	}
	g.name, g.hasName = append(g.name[:0], name...), true
	g.runs++
	g.rows++
	for _, p := range known.ranges {
		g.rows += p.count/p.width - 1
	}

	r.markName(boundPortal, c.at, portalEnd)
	if r.namesVary() {
		r.markName(boundName, portalEnd+1, nameEnd)
	}
	// The formats are a value, because some drivers choose them by whether a parameter is NULL.
	const formatSize = 2
	c.at = nameEnd + 1
	formats, _ := c.number(countSize)
	c.take(slot{g.tables + formatTable, 0}, formatSize*int(formats))
	r.parameter = parameter{ranges: known.ranges, table: g.tables + parameterTable + 1}
	r.next = atParameterCount
	return true
}

func (r *requests) markParameters() {
	c, p := &r.bind, &r.parameter
	for c.left() > 0 {
		switch {
		case r.next == atParameterCount:
			if count, ok := c.number(countSize); ok {
				p.count, r.next = int(count), atParameter
			}
		case r.next != atParameter:
			c.giveUp()
		case p.index == p.count:
			// What is left says in which formats the client wants the results.
			if c.left() > longValue {
				c.giveUp()
			}
			return
		default:
			r.markParameter()
		}
	}
}

func (r *requests) markParameter() {
	c, p := &r.bind, &r.parameter
	if len(p.ranges) > 0 && p.index == p.ranges[0].first+p.ranges[0].count {
		p.ranges = p.ranges[1:]
		p.table++
	}
	if len(p.ranges) > 0 && p.index >= p.ranges[0].first {
		if c.field(putField, slot{p.table, (p.index - p.ranges[0].first) % p.ranges[0].width}, c.at) {
			p.index++
		}
	} else if c.field(putField, slot{r.group.tables + parameterTable, p.column}, c.at) {
		p.index++
		p.column++
	}
}
