package sqltext

import (
	"fmt"
	"strings"
)

// SyntaxError names the token at which a statement stopped making sense.
type SyntaxError struct {
	Near string // "" at the end of the statement
}

func (e *SyntaxError) Error() string {
	if e.Near == "" {
		return "syntax error at end of input"
	}
	return fmt.Sprintf("syntax error at or near %q", e.Near)
}

// Parser consumes tokens from the left. It keeps its first error for End to return.
type Parser struct {
	rest []Token
	err  error
}

// NewParser returns a parser at the first of tokens.
func NewParser(tokens []Token) *Parser { return &Parser{rest: tokens} }

// Rest returns the tokens not yet consumed.
func (p *Parser) Rest() []Token { return p.rest }

// Accept consumes the first of phrases that comes next, and reports whether one did.
// A phrase is keywords and symbols with a space between them.
func (p *Parser) Accept(phrases ...string) bool {
	for _, phrase := range phrases {
		if n := p.match(phrase); n > 0 {
			p.rest = p.rest[n:]
			return true
		}
	}
	return false
}

func (p *Parser) match(phrase string) (tokens int) {
	for word := range strings.SplitSeq(phrase, " ") {
		if tokens == len(p.rest) || !p.rest[tokens].Is(word) {
			return 0
		}
		tokens++
	}
	return tokens
}

// Expect is Accept for phrases of which one must come next.
func (p *Parser) Expect(phrases ...string) {
	if !p.Accept(phrases...) {
		p.fail()
	}
}

// Name consumes a bare or quoted name.
func (p *Parser) Name() string { return p.take(QuotedName) }

// Path consumes names joined by dots.
func (p *Parser) Path() []string {
	path := []string{p.Name()}
	for p.Accept(".") {
		path = append(path, p.Name())
	}
	return path
}

// Value consumes a string or a name.
func (p *Parser) Value() string {
	if len(p.rest) > 0 && p.rest[0].Kind == String {
		return p.take(String)
	}
	return p.Name()
}

// Group consumes what is left of a parenthesised group, and returns it without the closing parenthesis.
func (p *Parser) Group() []Token {
	depth := 1
	for i, token := range p.rest {
		if token.Is("(") {
			depth++
		} else if token.Is(")") {
			depth--
		}
		if depth == 0 {
			group := p.rest[:i]
			p.rest = p.rest[i+1:]
			return group
		}
	}
	p.rest = nil
	p.fail()
	return nil
}

// End returns a *SyntaxError if anything expected was missing or a token is left over.
func (p *Parser) End() error {
	if len(p.rest) > 0 {
		p.fail()
	}
	return p.err
}

// take consumes a word or a token of the given kind.
func (p *Parser) take(kind Kind) string {
	if len(p.rest) == 0 || p.rest[0].Kind != kind && p.rest[0].Kind != Word {
		p.fail()
		return ""
	}
	value := p.rest[0].Value
	p.rest = p.rest[1:]
	return value
}

func (p *Parser) fail() {
	if p.err != nil {
		return
	}
	err := &SyntaxError{}
	if len(p.rest) > 0 {
		err.Near = p.rest[0].Value
	}
	p.err = err
	p.rest = nil
}
