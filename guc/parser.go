package guc

import (
	"fmt"

	"github.com/pgpress/pgpress/internal/sqlstate"
)

// An action is what a statement does to a setting.
type action uint8

const (
	notOurs action = iota
	show
	setValue
	setDefault // RESET, or SET ... TO DEFAULT
	setFromCurrent
	resetAll
)

type statement struct {
	action  action
	tag     string
	name    string
	isLocal bool
	values  []string
}

// parse reads no further into sql than it must to see that it is not ours. With an
// error, the statement is ours and its action is known.
func parse(sql string) (statement, error) {
	p := &parser{rest: sql}
	p.advance()
	p.skipSemicolons()
	var s statement
	switch {
	case p.accept("show"):
		s = statement{action: show, tag: "SHOW"}
	case p.accept("reset"):
		s = statement{action: setDefault, tag: "RESET"}
		if p.accept("all") && p.end() == nil {
			return statement{action: resetAll}, nil
		}
	case p.accept("set"):
		s = statement{action: setValue, tag: "SET", isLocal: p.accept("local")}
		if !s.isLocal {
			p.accept("session")
		}
	default:
		return statement{}, nil
	}
	s.name = p.name()
	if p.err != nil || !Owns(s.name) {
		return statement{}, nil
	}
	if s.action == setValue {
		p.assignment(&s)
	}
	return s, p.end()
}

// A parser consumes tokens from the left, and keeps its first error.
type parser struct {
	next token
	rest string
	err  error
}

// advance consumes a token and returns its value.
func (p *parser) advance() string {
	value := p.next.value
	p.next, p.rest = scan(p.rest)
	return value
}

// accept consumes a keyword or symbol if it comes next.
func (p *parser) accept(text string) bool {
	matches := p.next.value == text && (p.next.kind == bareWord || p.next.kind == symbol)
	if matches {
		p.advance()
	}
	return matches
}

func (p *parser) skipSemicolons() (skipped bool) {
	for p.accept(";") {
		skipped = true
	}
	return skipped
}

// name consumes a name, which may have dots in it.
func (p *parser) name() string {
	const maxLength = 256 // far more than any of ours
	name := ""
	for len(name) < maxLength && (p.next.kind == bareWord || p.next.kind == quotedName) {
		name += p.advance()
		if !p.accept(".") {
			return name
		}
		name += "."
	}
	p.fail()
	return ""
}

// assignment consumes what follows the name in SET.
func (p *parser) assignment(s *statement) {
	switch {
	case p.accept("from"):
		s.action = setFromCurrent
		if !p.accept("current") {
			p.fail()
		}
	case !p.accept("to") && !p.accept("="):
		p.fail()
	case p.accept("default"):
		s.action = setDefault
	default:
		s.values = append(s.values, p.value())
		for p.err == nil && p.accept(",") {
			s.values = append(s.values, p.value())
		}
	}
}

func (p *parser) value() string {
	sign := ""
	if p.next.written == "-" || p.next.written == "+" {
		sign = p.advance()
	}
	if p.next.kind == endOfText || p.next.kind == symbol || sign != "" && p.next.kind != number {
		p.fail()
	}
	return sign + p.advance()
}

// end returns the first error, which may be that something is left over.
func (p *parser) end() error {
	isTerminated := p.skipSemicolons()
	switch {
	case p.err != nil, p.next.kind == endOfText:
	case isTerminated:
		p.err = &Error{
			Code:    sqlstate.SyntaxError,
			Message: "a statement about a compression setting cannot be followed by another",
			Hint:    "Send each statement by itself.",
		}
	default:
		p.fail()
	}
	return p.err
}

func (p *parser) fail() {
	if p.err != nil {
		return
	}
	where := fmt.Sprintf("at or near %.60q", p.next.written)
	if p.next.kind == endOfText {
		where = "at end of input"
	}
	p.err = &Error{Code: sqlstate.SyntaxError, Message: "syntax error " + where}
}
