package server

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pgpress/pgpress/examples/internal/sqltext"
)

// statement is a parsed statement, not yet bound to values.
type statement struct {
	sqltext.Statement
	sql       string   // the text for SQLite, with a ? for each $n
	slots     []int    // for each ?, the index of its parameter
	paramOIDs []uint32 // unspecifiedOID where neither the client nor a cast says
	columns   []column // as Parse found them
}

func split(sql string) ([]sqltext.Statement, error) {
	if !utf8.ValidString(sql) {
		return nil, errEncoding
	}
	statements, err := sqltext.Split(sql)
	if err != nil {
		return nil, errorf(syntaxError, "%v", err)
	}
	return statements, nil
}

// newStatement finds the parameters in source. The client has declared the types of the first few.
func newStatement(source sqltext.Statement, declared []uint32) (*statement, error) {
	stmt := &statement{Statement: source, paramOIDs: slices.Clone(declared)}
	if stmt.changesSetting() {
		return stmt, nil // A dollar sign there begins a string.
	}
	var sql strings.Builder
	copied := 0
	for i, token := range source.Tokens {
		if token.Kind != sqltext.Parameter || token.Start < copied {
			continue
		}
		end, err := stmt.addParameter(source.Tokens[i:])
		if err != nil {
			return nil, err
		}
		sql.WriteString(source.Text[copied:token.Start] + "?")
		copied = end
	}
	stmt.sql = sql.String() + source.Text[copied:]
	return stmt, nil
}

// addParameter records the $n or $n::type that tokens start with, and returns where it ends.
func (s *statement) addParameter(tokens []sqltext.Token) (end int, err error) {
	n, err := strconv.Atoi(tokens[0].Value)
	if err != nil || n < 1 || n > math.MaxUint16 {
		return 0, errorf(undefinedParameter, "there is no parameter $%s", tokens[0].Value)
	}
	s.slots = append(s.slots, n-1)
	s.paramOIDs = append(s.paramOIDs, make([]uint32, max(0, n-len(s.paramOIDs)))...)

	p := sqltext.NewParser(tokens[1:])
	if !p.Accept(": :") {
		return tokens[0].End, nil
	}
	name := p.Name()
	oid, ok := oidByName[name]
	if !ok {
		return 0, errorf(undefinedObject, "type %q does not exist", name)
	}
	if s.paramOIDs[n-1] == unspecifiedOID {
		s.paramOIDs[n-1] = oid
	}
	return tokens[3].End, nil
}

// verb returns the statement's first keyword, or "" if it has none.
func (s *statement) verb() string {
	if len(s.Tokens) == 0 || s.Tokens[0].Kind != sqltext.Word {
		return ""
	}
	return s.Tokens[0].Value
}

func (s *statement) changesSetting() bool { return s.verb() == "set" || s.verb() == "reset" }

// arguments returns a parser at the token after the verb.
func (s *statement) arguments() *sqltext.Parser { return sqltext.NewParser(s.Tokens[1:]) }

// tag returns the CommandComplete tag of a statement that SQLite ran.
func (s *statement) tag(rows, changes int64) string {
	switch verb := s.mainVerb(); verb {
	case "insert", "replace":
		return "INSERT 0 " + strconv.FormatInt(changes, 10)
	case "update", "delete":
		return strings.ToUpper(verb) + " " + strconv.FormatInt(changes, 10)
	case "select", "values":
		return "SELECT " + strconv.FormatInt(rows, 10)
	case "create", "drop", "alter":
		p := s.arguments()
		p.Accept("temp", "temporary", "unique", "virtual")
		return strings.ToUpper(verb + " " + p.Name())
	default:
		return strings.ToUpper(verb)
	}
}

// mainVerb is verb, but looks past a WITH clause.
func (s *statement) mainVerb() string {
	if s.verb() != "with" {
		return s.verb()
	}
	for p := s.arguments(); len(p.Rest()) > 0; {
		switch next := p.Rest()[0]; {
		case p.Accept("select", "values", "insert", "replace", "update", "delete"):
			return next.Value
		case p.Accept("("):
			p.Group()
		case !p.Accept(","):
			p.Name()
		}
	}
	return s.verb()
}
