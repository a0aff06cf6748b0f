// Package sqltext cuts SQL into statements and tokens, by SQLite's lexical rules. It knows no grammar.
package sqltext

import (
	"errors"
	"strings"
)

// Kind is the class of a token.
type Kind uint8

// The classes of token.
const (
	Symbol     Kind = iota // one punctuation character
	Word                   // a keyword, bare name or number, in lower case
	QuotedName             // "name", `name` or [name], without its quotes
	String                 // 'text', without its quotes
	Parameter              // $1, without the dollar sign
)

// Token is one lexical element of a statement.
type Token struct {
	Kind       Kind
	Value      string
	Start, End int // where it lies in the statement's text
}

// Is reports whether the token is the given lower-case keyword or symbol.
func (t Token) Is(keyword string) bool {
	return t.Value == keyword && (t.Kind == Word || t.Kind == Symbol)
}

// Statement is one statement, without the semicolon and the comments around it.
type Statement struct {
	Text   string
	Tokens []Token
}

// Split returns the statements in sql, leaving out empty ones.
func Split(sql string) ([]Statement, error) {
	var statements []Statement
	var tokens []Token
	for at := skipBlanks(sql, 0); at < len(sql); {
		token, err := scan(sql, at)
		if err != nil {
			return nil, err
		}
		if token.Is(";") && !insideTrigger(tokens) {
			statements = appendStatement(statements, sql, tokens)
			tokens = nil
		} else {
			tokens = append(tokens, token)
		}
		at = skipBlanks(sql, token.End)
	}
	return appendStatement(statements, sql, tokens), nil
}

func appendStatement(statements []Statement, sql string, tokens []Token) []Statement {
	if len(tokens) == 0 {
		return statements
	}
	start := tokens[0].Start
	end := tokens[len(tokens)-1].End
	for i := range tokens {
		tokens[i].Start -= start
		tokens[i].End -= start
	}
	return append(statements, Statement{Text: sql[start:end], Tokens: tokens})
}

// insideTrigger reports whether tokens are a CREATE TRIGGER that has not reached its "; END".
func insideTrigger(tokens []Token) bool {
	p := NewParser(tokens)
	if !p.Accept("create trigger", "create temp trigger", "create temporary trigger") {
		return false
	}
	return !NewParser(tokens[len(tokens)-2:]).Accept("; end")
}

func skipBlanks(sql string, at int) int {
	rest := sql[at:]
	for {
		rest = strings.TrimLeft(rest, " \t\r\n\f")
		switch {
		case strings.HasPrefix(rest, "--"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			_, rest, _ = strings.Cut(rest[2:], "*/")
		default:
			return len(sql) - len(rest)
		}
	}
}

func scan(sql string, at int) (Token, error) {
	switch c := sql[at]; {
	case c == '\'':
		return scanQuoted(sql, at, String, "'")
	case c == '"' || c == '`':
		return scanQuoted(sql, at, QuotedName, string(c))
	case c == '[':
		return scanQuoted(sql, at, QuotedName, "]")
	case !isWordByte(c):
		return Token{Symbol, sql[at : at+1], at, at + 1}, nil
	}
	end := at
	for end < len(sql) && isWordByte(sql[end]) {
		end++
	}
	if sql[at] == '$' {
		return Token{Parameter, sql[at+1 : end], at, end}, nil
	}
	return Token{Word, strings.ToLower(sql[at:end]), at, end}, nil
}

func scanQuoted(sql string, at int, kind Kind, quote string) (Token, error) {
	for end := at + 1; ; end++ { // a doubled quote stands for itself
		n := strings.Index(sql[end:], quote)
		if n < 0 {
			return Token{}, errors.New("unterminated quoted string or name")
		}
		end += n + 1
		if !strings.HasPrefix(sql[end:], quote) {
			return Token{kind, strings.ReplaceAll(sql[at+1:end-1], quote+quote, quote), at, end}, nil
		}
	}
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

// QuoteName returns name as an identifier that SQLite never mistakes for a string,
// as it does with an unknown name in double quotes.
func QuoteName(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}
