package proxy

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/internal/startup"
)

// An Upstream is where a Proxy connects to. The Proxy uses its hosts, its TLS
// and its timeout; each client brings its own user, database and password. It
// must not be modified once a Proxy has it.
type Upstream struct {
	*conninfo.Info
	// Routes gives, by a listener's address, the one host that its clients get.
	// The clients of any other listener get the first host that answers.
	Routes map[string]*conninfo.Host
	// Replication, unless it is empty, is added to a startup packet that lacks that parameter.
	Replication string
	// Tunnel dials the hosts of an Upstream from [ParseRemoteUpstream].
	Tunnel Tunnel
	// Tap, unless it is nil, is asked for an observer of each session's plain traffic.
	Tap func(Leg) Observer

	text string
}

// A Tunnel connects to servers from another machine.
type Tunnel interface {
	// Dial returns a TCP or a Unix connection that leads to a connection string's server.
	Dial(ctx context.Context, connString string) (net.Conn, error)
	// Probe fails if that server cannot be reached.
	Probe(ctx context.Context, connString string) error
	// Carried returns the bytes that the network has carried for the Tunnel, both ways.
	Carried(ctx context.Context) (int64, error)
}

// ParseUpstream reads what [conninfo.Parse] reads, and refuses what a Proxy cannot do
// even for a command of run's.
func ParseUpstream(text string) (*Upstream, error) { return parseUpstream(text, conninfo.Parse) }

// ParseRemoteUpstream is ParseUpstream for hosts behind a Tunnel, which the caller must set.
func ParseRemoteUpstream(text string) (*Upstream, error) {
	return parseUpstream(text, conninfo.ParseRemote)
}

func parseUpstream(text string, parse func(string) (*conninfo.Info, error)) (*Upstream, error) {
	info, err := parse(text)
	if err != nil {
		return nil, err
	}
	if err := info.Keywords.Check(conninfo.Run); err != nil {
		return nil, err
	}
	if attrs := info.Keywords.Get("target_session_attrs"); attrs != "" && attrs != "any" && len(info.Hosts) > 1 {
		return nil, errors.New("target_session_attrs cannot choose among hosts, because the client logs in and not pgpress; run one proxy for each host")
	}
	return &Upstream{Info: info, text: text}, nil
}

// reread returns the Upstream with its TLS files read again.
func (u *Upstream) reread() (*Upstream, error) {
	if u.Tunnel != nil {
		return u, nil // The files are the other machine's.
	}
	return ParseUpstream(u.text)
}

// Unused names the options that were given but have no effect in a role.
func (u *Upstream) Unused(role Role) []string {
	if role == Serve {
		return u.Keywords.Ignored(conninfo.Serve)
	}
	return u.Keywords.Ignored(conninfo.Connect)
}

// hostsFor returns the hosts to try, in order, for a client of the listener.
func (u *Upstream) hostsFor(listener net.Addr) []*conninfo.Host {
	if host, routed := u.Routes[listener.String()]; routed {
		return []*conninfo.Host{host}
	}
	return u.InOrder(u.Hosts)
}

func (u *Upstream) addReplication(msg *startup.Message) {
	if _, given := msg.Get("replication"); !given && u.Replication != "" {
		msg.Parameters = append(msg.Parameters, startup.Parameter{Name: "replication", Value: u.Replication})
	}
}

// Includes reports whether one of the hosts is plainly the listener at addr.
func (u *Upstream) Includes(addr net.Addr) bool {
	if u.Tunnel != nil {
		return false
	}
	aliases := []string{addr.String()}
	if tcp, ok := addr.(*net.TCPAddr); ok {
		port := ":" + strconv.Itoa(tcp.Port)
		if tcp.IP.IsUnspecified() || tcp.IP.Equal(net.IPv4(127, 0, 0, 1)) {
			aliases = append(aliases, "localhost"+port, "127.0.0.1"+port)
		}
	}
	return slices.ContainsFunc(u.Hosts, func(h *conninfo.Host) bool { return slices.Contains(aliases, h.Address) })
}

// String lists the hosts' addresses. It never holds a password.
func (u *Upstream) String() string {
	var addresses []string
	for _, h := range u.Hosts {
		addresses = append(addresses, h.Address)
	}
	return strings.Join(addresses, ",")
}
