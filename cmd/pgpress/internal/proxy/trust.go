package proxy

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/internal/sqlstate"
	"github.com/pgpress/pgpress/internal/startup"
)

// The upstream may grant a login on the strength of the proxy's address, user or
// certificate. By the time that it says so, it has applied the startup packet's settings,
// and those can load a library. So unless the client may have such a login, the proxy first
// sends a bare packet, on a connection of its own, to see that the user is challenged.

// checkTrust returns the refusal of a login that is not challenged, or nil if the client may have one.
func (s *session) checkTrust() *ending {
	refuse := func(login, hint string) *ending {
		return end(trustRefused, sqlstate.InvalidAuthorizationSpecification,
			"pgpress refuses "+login+" for which the server asked no password", hint)
	}
	const (
		forStrangers = "pg_hba.conf judges the proxy, not the client. Give the proxy's address a scram-sha-256 rule, " +
			"or start pgpress with --allow-trust if all who can reach it may log in."
		forNeighbours = "Such a login is only for the user who runs pgpress. Use the private socket of pgpress run, " +
			"or give --listen a Unix socket in a private directory and add --allow-trust."
	)
	switch cfg := &s.proxy.cfg; {
	case cfg.AllowTrust:
		return nil
	case cfg.Role == Serve:
		return refuse("a login", forStrangers)
	case !s.origin.isLocal():
		return refuse("a login from another host", forStrangers)
	}
	switch user, known := s.clientSocket.peerUser(); {
	case !known || s.origin.balancer != nil:
		return refuse("a login, by an operating-system user that it cannot identify,", forNeighbours)
	case user != os.Geteuid():
		return refuse("a login by another operating-system user", forNeighbours)
	}
	return nil
}

// bare returns a startup message with only what pg_hba.conf judges.
func bare(msg *startup.Message) *startup.Message {
	return &startup.Message{Version: msg.Version, Parameters: slices.DeleteFunc(slices.Clone(msg.Parameters), isSetting)}
}

func isBare(msg *startup.Message) bool { return !slices.ContainsFunc(msg.Parameters, isSetting) }

func isSetting(p startup.Parameter) bool {
	return p.Name != "user" && p.Name != "database" && p.Name != "replication"
}

// everydaySettings are what drivers and applications commonly give. None has an effect
// before the first query.
var everydaySettings = strings.Fields(`application_name bytea_output client_encoding client_min_messages datestyle
	default_transaction_isolation default_transaction_read_only extra_float_digits geqo idle_in_transaction_session_timeout
	idle_session_timeout intervalstyle jit lock_timeout maintenance_work_mem plan_cache_mode search_path
	standard_conforming_strings statement_timeout synchronous_commit timezone transaction_timeout work_mem`)

// leadingOption matches "-c name=value" and "--name=value". It takes only ASCII, in which
// every locale of the server divides words alike.
var leadingOption = regexp.MustCompile(`^(?:-c *|--)([\w-]+)=(?:\\[ -~]|[!-\[\]-~])*(?: +|$)`)

// hasEverydaySettings reports whether a message may go on the strength of a precedent.
// pg_hba.conf may have changed since then, so any other has its user checked each time.
func hasEverydaySettings(msg *startup.Message) bool {
	isEveryday := func(name string) bool {
		return slices.Contains(everydaySettings, strings.ReplaceAll(strings.ToLower(name), "-", "_"))
	}
	for _, p := range msg.Parameters {
		switch {
		case p.Name == "options":
			for rest := strings.TrimLeft(p.Value, " "); rest != ""; {
				match := leadingOption.FindStringSubmatch(rest)
				if match == nil || !isEveryday(match[1]) {
					return false
				}
				rest = rest[len(match[0]):]
			}
		case isSetting(p) && !isEveryday(p.Name) && !startup.IsProtocolOption(p.Name):
			return false
		}
	}
	return true
}

// A loginKind holds all that decides which rule of pg_hba.conf a login meets.
type loginKind struct {
	server, barePacket string
	leg                legKind
}

func (l *login) kind(h *conninfo.Host) loginKind {
	return loginKind{server: h.Address, barePacket: string(bare(l.startup).Packet()), leg: l.leg()}
}

// A precedent is how the latest login of a kind succeeded. It saves the next a connection.
type precedent struct{ hadTLS, wasChallenged bool }

const maxPrecedents = 4096

type precedents struct {
	mu     sync.Mutex
	byKind map[loginKind]precedent
}

func (p *precedents) load(kind loginKind) precedent {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.byKind[kind]
}

func (p *precedents) store(kind loginKind, last precedent) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byKind == nil || len(p.byKind) > maxPrecedents {
		p.byKind = map[loginKind]precedent{}
	}
	p.byKind[kind] = last
}

func (p *precedents) forget(kind loginKind) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.byKind, kind)
}
