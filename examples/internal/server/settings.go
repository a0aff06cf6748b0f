package server

import (
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/examples/internal/sqltext"
)

// reported holds the parameters that every client is told at startup.
var reported = []pgproto3.ParameterStatus{
	{Name: "server_version", Value: "15.0 (pgpress example)"},
	{Name: "server_encoding", Value: "UTF8"},
	{Name: "client_encoding", Value: "UTF8"},
	{Name: "DateStyle", Value: "ISO, MDY"},
	{Name: "TimeZone", Value: "UTC"},
	{Name: "integer_datetimes", Value: "on"},
	{Name: "standard_conforming_strings", Value: "on"},
}

// set runs SET and RESET. A server with settings of its own would handle those
// that Exec leaves to it.
func (s *session) set(stmt *statement) (tag string, err error) {
	result, err := s.settings.Exec(stmt.Text)
	if err != nil {
		return "", err
	}
	if result != nil {
		return result.Tag, nil
	}
	p := stmt.arguments()
	if stmt.verb() == "reset" && p.Accept("all") {
		return "RESET", p.End()
	}
	p.Accept("local", "session")
	return "", unknownSetting(settingName(p))
}

func (s *session) show(stmt *statement) (name, value string, err error) {
	result, err := s.settings.Exec(stmt.Text)
	if err != nil {
		return "", "", err
	}
	if result != nil {
		return result.Column, result.Value, nil
	}
	p := stmt.arguments()
	name = settingName(p)
	for _, parameter := range reported {
		if strings.EqualFold(parameter.Name, name) {
			return parameter.Name, parameter.Value, p.End()
		}
	}
	return "", "", unknownSetting(name)
}

// discard is what a pooler sends before it hands the connection to another client.
func (s *session) discard(p *sqltext.Parser) (string, error) {
	p.Expect("all")
	if err := p.End(); err != nil {
		return "", err
	}
	if s.tx.state != txImplicit {
		return "", errorf(activeTransaction, "DISCARD ALL cannot run inside a transaction block")
	}
	s.settings.ResetAll()
	s.tx.actions = append(s.tx.actions, channelAction{verb: unlistenAll})
	clear(s.statements)
	if err := s.commitTransaction(); err != nil {
		return "", err
	}
	fresh, err := s.server.database.connect() // temporary tables go with the old connection
	if err != nil {
		return "", err
	}
	s.db.Close()
	s.db = fresh
	return "DISCARD ALL", nil
}

func settingName(p *sqltext.Parser) string { return strings.Join(p.Path(), ".") }

func unknownSetting(name string) error {
	if name == "" {
		return errorf(syntaxError, "syntax error: expected the name of a setting")
	}
	return errorf(undefinedObject, "unrecognized configuration parameter %q", name)
}
