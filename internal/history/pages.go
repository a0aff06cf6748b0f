package history

import (
	"bytes"
	"math"
	"slices"
	"sync/atomic"

	"github.com/pgpress/pgpress/internal/wire"
)

// pages follows a client's requests, to tell whether rows are the next page of a result.
//
// A client may pipeline, and an error makes the server skip requests, so a reply cannot be
// matched with its request. It can be matched with its cycle: the requests that one ReadyForQuery
// answers. So pages keeps the first cycle since which the client has done nothing but fetch from one
// portal or cursor. A Sync that the server ignores, as in COPY, only makes that cycle seem later.
type pages struct {
	since atomic.Int64 // the only field that the sender reads

	cycle    int64
	executed bool   // in this cycle
	source   source // of the latest execution

	// The latest FETCH in the extended protocol: its cursor, its statement and its portal.
	cursor            []byte
	statement, portal source
}

// A source is a portal, a cursor or a statement.
type source struct {
	kind sourceKind
	name []byte
}

type sourceKind uint8

const (
	noSource sourceKind = iota
	portal
	cursor
	statement
)

// maxName is more than any name that PostgreSQL keeps whole, in quotes.
const maxName = 128

func (s *source) is(kind sourceKind, name []byte) bool {
	return kind != noSource && s.kind == kind && bytes.Equal(s.name, name)
}

func (s *source) become(kind sourceKind, name []byte) {
	if len(name) > maxName {
		kind, name = noSource, nil
	}
	s.kind, s.name = kind, append(s.name[:0], name...)
}

func (p *pages) init() {
	p.since.Store(math.MaxInt64)
	p.cycle = 1 // The startup's ReadyForQuery answers no request.
}

// sameSince reports whether all executions since the start of a cycle fetch from one source.
func (p *pages) sameSince(cycle int64) bool { return p.since.Load() <= cycle }

// follow takes as much of a request as has arrived. What it cannot read, it takes for another statement.
func (p *pages) follow(request wire.Piece) {
	first, rest, ok := bytes.Cut(request.Body, []byte{0})
	switch request.Type {
	case wire.Query:
		p.forgetIfPrepares(first, ok)
		if name := fetchedCursor(first); ok && name != nil {
			p.execute(cursor, name)
		} else {
			p.execute(noSource, nil)
		}
		p.endCycle()
	case wire.Parse:
		text, _, ok := bytes.Cut(rest, []byte{0})
		p.forgetIfPrepares(text, ok)
		if name := fetchedCursor(text); ok && name != nil {
			p.cursor = append(p.cursor[:0], name...)
			p.statement.become(statement, first)
			p.portal.become(noSource, nil)
		} else if p.statement.is(statement, first) {
			p.statement.become(noSource, nil)
		}
	case wire.Bind:
		if name, _, ok := bytes.Cut(rest, []byte{0}); ok && p.statement.is(statement, name) {
			p.portal.become(portal, first)
		} else {
			p.portal.become(noSource, nil)
			p.source.become(noSource, nil) // A portal of the same name is another portal now.
		}
	case wire.Execute:
		switch {
		case !ok:
			p.execute(noSource, nil)
		case p.portal.is(portal, first):
			p.execute(cursor, p.cursor)
		default:
			p.execute(portal, first)
		}
	case wire.FunctionCall:
		p.execute(noSource, nil)
		p.endCycle()
	case wire.Sync:
		p.endCycle()
	}
}

// forgetIfPrepares sees to it that SQL's PREPARE cannot give the FETCH's name to another statement.
func (p *pages) forgetIfPrepares(text []byte, isWhole bool) {
	if p.statement.kind == noSource {
		return
	}
	const word = "prepare"
	for i := 0; isWhole && i+len(word) <= len(text); i++ {
		isWhole = text[i]|0x20 != word[0] || !bytes.EqualFold(text[i:i+len(word)], []byte(word))
	}
	if !isWhole {
		p.statement.become(noSource, nil)
	}
}

func (p *pages) execute(kind sourceKind, name []byte) {
	if !p.source.is(kind, name) {
		p.source.become(kind, name)
		since := p.cycle
		if p.executed || p.source.kind == noSource {
			since++
		}
		p.since.Store(since)
	}
	p.executed = true
}

func (p *pages) endCycle() {
	p.cycle++
	p.executed = false
}

var fetchWords = []string{"forward", "backward", "next", "prior", "first", "last", "absolute", "relative", "all", "from", "in"}

// fetchedCursor returns the cursor's name as it is spelled, if text is one FETCH and nothing else.
func fetchedCursor(text []byte) []byte {
	const space = " \t\r\n"
	isWord := func(word []byte, words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return bytes.EqualFold(word, []byte(w)) })
	}
	if len(text) > 2*maxName {
		return nil
	}
	text = bytes.TrimRight(bytes.TrimLeft(text, space), space+";")
	for words := 0; ; words++ {
		end := bytes.IndexAny(text, space)
		if words > 0 && (end < 0 || text[0] == '"') {
			break
		}
		switch word := text[:max(end, 0)]; {
		case words == 0 && isWord(word, "fetch"):
		case words > 0 && (isWord(word, fetchWords...) || len(bytes.Trim(word, "+-0123456789")) == 0 && !bytes.Contains(word, []byte("--"))):
		default:
			return nil
		}
		text = bytes.TrimLeft(text[end:], space)
	}
	isQuoted := len(text) > 2 && text[0] == '"' && bytes.IndexByte(text[1:], '"') == len(text)-2
	if isQuoted || !bytes.ContainsFunc(text, isNoLetter) {
		return text
	}
	return nil
}

func isNoLetter(r rune) bool {
	return r < 0x80 && r != '_' && r != '$' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
}
