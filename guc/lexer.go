package guc

import (
	"regexp"
	"strconv"
	"strings"
)

// A tokenKind is a class of PostgreSQL's tokens.
type tokenKind uint8

const (
	endOfText tokenKind = iota
	bareWord            // a keyword or a name
	quotedName
	stringConstant
	number
	symbol // one byte of anything else, such as a quote that is never closed
)

type token struct {
	kind    tokenKind
	written string
	value   string // without quotes and escapes; a bare word is in lower case
}

// continuation joins two strings that have a line break between them.
const continuation = `'(?:[ \t\f]|--[^\n\r]*)*[\n\r](?:\s|--[^\n\r]*[\n\r])*'`

var (
	plainString   = regexp.MustCompile(`^'(?:[^']|''|` + continuation + `)*'`)
	escapeString  = regexp.MustCompile(`^(?s)[eE]'(?:[^'\\]|\\.|''|` + continuation + `)*'`)
	nameInQuotes  = regexp.MustCompile(`^"(?:[^"]|"")+"`)
	dollarQuote   = regexp.MustCompile(`^\$(?:[A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$`)
	numberPattern = regexp.MustCompile(`^(?:0[xX][[:xdigit:]_]+|0[oO][0-7_]+|0[bB][01_]+|(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)`)

	innerQuote    = regexp.MustCompile(`''|` + continuation)
	escape        = regexp.MustCompile(`(?s)\\(?:[0-7]{1,3}|x[[:xdigit:]]{1,2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)|''|` + continuation)
	unicodeEscape = regexp.MustCompile(`\\(?:[[:xdigit:]]{4}|\+[[:xdigit:]]{6})`)
)

// scan returns the first token of sql, and the text behind it.
func scan(sql string) (t token, rest string) {
	sql = skipBlanks(sql)
	if sql != "" {
		t = leadingToken(sql)
	}
	return t, sql[len(t.written):]
}

func leadingToken(sql string) token {
	if strings.HasPrefix(sql, "U&") || strings.HasPrefix(sql, "u&") {
		if t, ok := leadingQuoted(sql[2:]); ok {
			return token{t.kind, sql[:2+len(t.written)], unicodeEscape.ReplaceAllStringFunc(t.value, decodeUnicode)}
		}
	}
	if t, ok := leadingQuoted(sql); ok {
		return t
	}
	if written := escapeString.FindString(sql); written != "" {
		return token{stringConstant, written, escape.ReplaceAllStringFunc(written[2:len(written)-1], decodeEscape)}
	}
	if quote := dollarQuote.FindString(sql); quote != "" {
		if body, _, isClosed := strings.Cut(sql[len(quote):], quote); isClosed {
			return token{stringConstant, quote + body + quote, body}
		}
	}
	if written := numberPattern.FindString(sql); written != "" {
		return token{number, written, decodeNumber(written)}
	}
	if written := leadingWord(sql); written != "" {
		return token{bareWord, written, strings.ToLower(written)}
	}
	return token{symbol, sql[:1], sql[:1]}
}

func leadingQuoted(sql string) (t token, ok bool) {
	if written := plainString.FindString(sql); written != "" {
		return token{stringConstant, written, innerQuote.ReplaceAllStringFunc(written[1:len(written)-1], decodeEscape)}, true
	}
	if written := nameInQuotes.FindString(sql); written != "" {
		return token{quotedName, written, strings.ReplaceAll(written[1:len(written)-1], `""`, `"`)}, true
	}
	return token{}, false
}

func leadingWord(sql string) string {
	for i, c := range sql {
		isLetter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' || c >= 0x80
		canFollow := '0' <= c && c <= '9' || c == '$'
		if !isLetter && (i == 0 || !canFollow) {
			return sql[:i]
		}
	}
	return sql
}

// skipBlanks skips spaces and comments. It stops at a comment that is never closed.
func skipBlanks(sql string) string {
	for {
		sql = strings.TrimLeft(sql, spaces)
		length := commentLength(sql)
		if length == 0 {
			return sql
		}
		sql = sql[length:]
	}
}

func commentLength(sql string) int {
	if strings.HasPrefix(sql, "--") {
		if end := strings.IndexAny(sql, "\n\r"); end >= 0 {
			return end
		}
		return len(sql)
	}
	depth := 0 // Block comments nest.
	for i := 0; i < len(sql); {
		switch {
		case strings.HasPrefix(sql[i:], "/*"):
			depth++
			i += 2
		case depth > 0 && strings.HasPrefix(sql[i:], "*/"):
			depth--
			i += 2
		case depth > 0:
			i++
		}
		if depth == 0 {
			return i
		}
	}
	return 0
}

// decodeEscape returns the meaning of a match of escape or innerQuote.
func decodeEscape(written string) string {
	switch {
	case written == "''":
		return "'"
	case written[0] == '\'': // a continuation
		return ""
	case '0' <= written[1] && written[1] <= '7':
		return character(written[1:], 8)
	case len(written) > 2 && strings.Contains("xuU", written[1:2]):
		return character(written[2:], 16)
	}
	if i := strings.Index("bfnrtv", written[1:]); i >= 0 {
		return "\b\f\n\r\t\v"[i : i+1]
	}
	return written[1:]
}

func decodeUnicode(written string) string { return character(strings.TrimLeft(written, `\+`), 16) }

// character returns the character with a code. No valid value has one beyond ASCII.
func character(digits string, base int) string {
	code, _ := strconv.ParseInt(digits, base, 32)
	return string(rune(code))
}

// decodeNumber drops the leading zeros that would make a setting's value octal.
func decodeNumber(written string) string {
	written = strings.ReplaceAll(written, "_", "")
	if n, err := strconv.Atoi(written); err == nil {
		return strconv.Itoa(n)
	}
	return written
}

const spaces = " \t\n\v\f\r"
