package server

import (
	"strings"

	"github.com/pgpress/pgpress/examples/internal/sqltext"
	"github.com/pgpress/pgpress/guc"
)

func (s *session) set(p *sqltext.Parser) (string, error) {
	set := s.settings.Set
	local := p.Accept("local")
	if local {
		set = s.settings.SetLocal
	} else {
		p.Accept("session")
	}
	name := settingName(p)
	p.Expect("=", "to")
	if p.Accept("default") {
		if local {
			return "", errorf(featureNotSupported, "SET LOCAL ... TO DEFAULT is not supported")
		}
		return "SET", s.resetSetting(p, name)
	}
	values := []string{p.Value()}
	for p.Accept(",") {
		values = append(values, p.Value())
	}
	if err := checkSetting(p, name); err != nil {
		return "", err
	}
	return "SET", set(name, strings.Join(values, ","))
}

func (s *session) reset(p *sqltext.Parser) (string, error) {
	if !p.Accept("all") {
		return "RESET", s.resetSetting(p, settingName(p))
	}
	if err := p.End(); err != nil {
		return "", err
	}
	s.settings.ResetAll()
	return "RESET", nil
}

func (s *session) resetSetting(p *sqltext.Parser, name string) error {
	if err := checkSetting(p, name); err != nil {
		return err
	}
	return s.settings.Reset(name)
}

func (s *session) show(p *sqltext.Parser) (name, value string, err error) {
	name = settingName(p)
	for _, parameter := range reported {
		if strings.EqualFold(parameter.Name, name) {
			return parameter.Name, parameter.Value, p.End()
		}
	}
	if err := checkSetting(p, name); err != nil {
		return "", "", err
	}
	value, err = s.settings.Show(name)
	return name, value, err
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

// checkSetting ends the parse. A server with settings of its own would handle those here.
func checkSetting(p *sqltext.Parser, name string) error {
	if err := p.End(); err != nil {
		return err
	}
	if !guc.Owns(name) {
		return errorf(undefinedObject, "unrecognized configuration parameter %q", name)
	}
	return nil
}
