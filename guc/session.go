package guc

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/sqlstate"
)

// A Session is the settings of one connection. A method that fails changes
// nothing. One goroutine at a time may use a Session, while any may call Current.
type Session struct {
	receivable func(compress.Method) error
	configured compress.Method // the server's own, which MaxLevel does not bind
	initial    Settings        // what RESET restores, and the server's own settings
	values
	undo    []savepoint // the transaction's start, then its savepoints
	current atomic.Pointer[Settings]
}

// values are never modified, so that equal pointers mean that nothing changed.
type values struct {
	lasting *Settings // what COMMIT leaves
	local   *Settings // with SET LOCAL on top
}

// NewSession starts a connection's settings from the server's, and applies the
// client's startup settings. receivable, which must not be nil, returns an error
// for a method that the client cannot take. A server gets its Sessions from
// negotiate.Server.
func NewSession(server Settings, given []struct{ Name, Value string }, receivable func(compress.Method) error) (*Session, error) {
	if err := server.Validate(); err != nil {
		return nil, err
	}
	s := &Session{receivable: receivable, configured: server.Compression, initial: server.withLimits()}
	for _, a := range given {
		p, asked, err := s.check(a.Name, a.Value)
		if err != nil {
			return nil, err
		}
		p.copy(&s.initial, asked)
	}
	s.ResetAll()
	return s, nil
}

// Current returns the settings in force. They are shared and must not be
// modified; each change makes a new value.
func (s *Session) Current() *Settings { return s.current.Load() }

// Show is SHOW name.
func (s *Session) Show(name string) (string, error) {
	p, err := lookUp(name)
	if err != nil {
		return "", err
	}
	return p.format(s.Current()), nil
}

// Set is SET name = value. A rollback undoes it.
func (s *Session) Set(name, value string) error {
	p, asked, err := s.check(name, value)
	if err == nil {
		s.copyLasting(p, asked)
	}
	return err
}

// SetLocal is SET LOCAL name = value. Outside a transaction it only checks the value.
func (s *Session) SetLocal(name, value string) error {
	p, asked, err := s.check(name, value)
	if err == nil {
		s.copyLocal(p, asked)
	}
	return err
}

// Reset is RESET name: back to the value that the connection started with.
func (s *Session) Reset(name string) error {
	p, err := lookUpSettable(name)
	if err == nil {
		s.copyLasting(p, &s.initial)
	}
	return err
}

// ResetAll is RESET ALL, and this package's part of DISCARD ALL.
func (s *Session) ResetAll() {
	initial := s.initial
	s.restore(values{&initial, &initial})
}

// Reload takes over the settings that are the server's alone, as after SIGHUP.
// A method or a format that is no longer allowed gives way to none, and a level
// that is now too high to the highest one allowed.
func (s *Session) Reload(server Settings) error {
	if err := server.Validate(); err != nil {
		return err
	}
	server = server.withLimits()
	s.configured = server.Compression
	copyServerOnly(&s.initial, &server)
	// publish asks receivable, which may look at the server's settings through Current.
	reloaded := *s.Current()
	copyServerOnly(&reloaded, &server)
	s.current.Store(&reloaded)
	s.publish()
	return nil
}

// copyLasting gives p its value from source, as SET does.
func (s *Session) copyLasting(p *parameter, source *Settings) {
	s.restore(values{p.with(s.lasting, source), p.with(s.local, source)})
}

// copyLocal gives p its value from source, as SET LOCAL does.
func (s *Session) copyLocal(p *parameter, source *Settings) {
	if len(s.undo) > 0 {
		s.restore(values{s.lasting, p.with(s.local, source)})
	}
}

func (s *Session) restore(v values) {
	s.values = v
	s.publish()
}

func (s *Session) publish() {
	current := *s.local
	copyServerOnly(&current, &s.initial)
	if s.usable(current.Compression) != nil {
		current.Compression = compress.Method{}
	}
	if current.Compression != s.configured {
		current.Compression.Level = min(current.Compression.Level, current.MaxLevel)
	}
	s.current.Store(&current)
}

func copyServerOnly(dst, src *Settings) {
	for _, p := range parameters {
		if p.serverOnly {
			p.copy(dst, src)
		}
	}
}

func lookUpSettable(name string) (*parameter, error) {
	p, err := lookUp(name)
	if err == nil && p.serverOnly {
		return nil, &Error{
			Code:    sqlstate.InsufficientPrivilege,
			Message: fmt.Sprintf("permission denied to set parameter %q", p.name),
			Hint:    "Only the server's configuration sets it.",
		}
	}
	return p, err
}

// check reads a value that the client asks for into its field of asked.
func (s *Session) check(name, value string) (p *parameter, asked *Settings, err error) {
	p, err = lookUpSettable(name)
	if err != nil {
		return nil, nil, err
	}
	asked = new(Settings)
	if err := p.assign(asked, value); err != nil {
		return nil, nil, err
	}
	if err := s.usable(asked.Compression); err != nil {
		return nil, nil, err
	}
	limit := s.initial.MaxLevel
	if level := asked.Compression.Level; level > limit {
		return nil, nil, unsupported(fmt.Sprintf("level %d is above the server's limit", level),
			fmt.Sprintf("Ask for a level up to %d, or raise %s on the server.", limit, nameMaxLevel))
	}
	return p, asked, nil
}

func (s *Session) usable(m compress.Method) error {
	if m.Algorithm == compress.None {
		return nil
	}
	if !slices.Contains(s.initial.AllowedAlgorithms, m.Algorithm) {
		return unsupported(fmt.Sprintf("%s is not permitted by %q", m.Algorithm, nameAllowed),
			fmt.Sprintf("The server allows: %s.", formatAlgorithms(s.initial.AllowedAlgorithms)))
	}
	if err := s.receivable(m); err != nil {
		return unsupported(err.Error(), "")
	}
	return nil
}

func unsupported(why, hint string) error {
	return &Error{
		Code:    sqlstate.FeatureNotSupported,
		Message: fmt.Sprintf("cannot set parameter %q: %s", nameCompression, why),
		Hint:    hint,
	}
}
