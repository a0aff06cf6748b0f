package proxy

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
)

// An Upstream is where a Proxy connects to. The Proxy uses its hosts, its TLS
// and its timeout; each client brings its own user, database and password. It
// must not be modified.
type Upstream struct {
	*conninfo.Info
	text string
}

// ParseUpstream reads what [conninfo.Parse] reads, and refuses what a Proxy cannot do.
func ParseUpstream(text string) (*Upstream, error) {
	info, err := conninfo.Parse(text)
	if err != nil {
		return nil, err
	}
	u := &Upstream{Info: info, text: text}
	if err := u.validate(); err != nil {
		return nil, err
	}
	return u, nil
}

// harmless lists the startup parameters that libpq knows. Clients send their own.
var harmless = []string{"application_name", "client_encoding", "options", "replication", "timezone"}

// validate refuses what would otherwise be ignored, such as a misspelt sslmode.
func (u *Upstream) validate() error {
	for _, name := range slices.Sorted(maps.Keys(u.Config.RuntimeParams)) {
		if !slices.Contains(harmless, name) {
			return fmt.Errorf("the connection option %q is unknown or not supported", name)
		}
	}
	switch {
	case u.Config.ValidateConnect != nil && len(u.Hosts) > 1:
		return errors.New("target_session_attrs cannot choose among hosts, because the client logs in and not pgpress; run one proxy for each host")
	case u.Config.SSLCertMode == "require":
		return errors.New("sslcertmode=require is not supported")
	}
	return nil
}

// Unused names the options that were given but only work on a client.
func (u *Upstream) Unused() []string {
	var names []string
	for name, given := range map[string]bool{
		"channel_binding":      u.Config.ChannelBinding == "require",
		"options":              u.Config.RuntimeParams["options"] != "",
		"require_auth":         u.Config.RequireAuth != "",
		"target_session_attrs": u.Config.ValidateConnect != nil,
	} {
		if given {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Includes reports whether one of the hosts is plainly the listener at addr.
func (u *Upstream) Includes(addr net.Addr) bool {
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
