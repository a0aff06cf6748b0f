package proxy

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// An Upstream is where a Proxy connects to.
type Upstream struct {
	// Config is what pgconn has made of the address and of libpq's environment.
	// The Proxy uses its hosts, its TLS and its timeout; each client brings its
	// own user, database and password. It must not be modified.
	Config *pgconn.Config

	text  string
	hosts []*host
}

// A host is one of an Upstream's servers.
type host struct {
	network, address string
	config           *pgconn.Config
	// ways are sslmode's one or two ways to connect, in order. Nil is in the clear.
	ways []*tls.Config
}

// encryptionFirst is for a request that gets no answer to tell a refusal by.
func (h *host) encryptionFirst() []*tls.Config {
	if len(h.ways) == 2 && h.ways[0] == nil {
		return []*tls.Config{h.ways[1], nil}
	}
	return h.ways
}

// ParseUpstream reads a list of host[:port], a port on this host, the path of a
// Unix socket or its directory, or a connection string or URL. What that leaves
// open, which is everything if it is empty, comes from libpq's environment.
func ParseUpstream(text string) (*Upstream, error) {
	connString, err := ConnString(text)
	if err != nil {
		return nil, err
	}
	config, hostaddr, err := parseConfig(connString)
	if err != nil {
		return nil, err
	}
	u := &Upstream{Config: config, text: text, hosts: hostsOf(config)}
	if isSocket(text) {
		u.hosts[0].address = text // pgconn knows only sockets that are named as PostgreSQL's are.
	}
	if err := cmp.Or(u.redirect(hostaddr), u.validate()); err != nil {
		return nil, err
	}
	return u, nil
}

// parseConfig adds hostaddr, which pgconn lacks.
func parseConfig(connString string) (config *pgconn.Config, hostaddr string, err error) {
	if config, err = pgconn.ParseConfig(connString); err != nil {
		return nil, "", err
	}
	hostaddr, given := config.RuntimeParams["hostaddr"]
	if !given {
		hostaddr = os.Getenv("PGHOSTADDR")
	}
	// The default host is a socket, for which pgconn has ignored sslmode.
	if network, _ := pgconn.NetworkAddress(config.Host, config.Port); hostaddr != "" && network == "unix" {
		config, err = pgconn.ParseConfig(withHost(connString, hostaddr))
	}
	return config, hostaddr, err
}

// hostsOf regroups pgconn's flat list of attempts.
func hostsOf(config *pgconn.Config) []*host {
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	var hosts []*host
	var last *host
	for _, attempt := range append([]*pgconn.FallbackConfig{first}, config.Fallbacks...) {
		network, address := pgconn.NetworkAddress(attempt.Host, attempt.Port)
		isOtherWay := last != nil && last.address == address && len(last.ways) == 1 && (last.ways[0] == nil) != (attempt.TLSConfig == nil)
		if !isOtherWay {
			last = &host{network: network, address: address, config: config}
			hosts = append(hosts, last)
		}
		last.ways = append(last.ways, attempt.TLSConfig)
	}
	return hosts
}

// redirect dials addresses in place of the hosts' names, which TLS still verifies.
func (u *Upstream) redirect(hostaddr string) error {
	if hostaddr == "" {
		return nil
	}
	addresses := strings.Split(hostaddr, ",")
	if len(addresses) != len(u.hosts) {
		return fmt.Errorf("could not match %d host names to %d hostaddr values", len(u.hosts), len(addresses))
	}
	for i, address := range addresses {
		if address == "" {
			continue
		}
		_, port, err := net.SplitHostPort(u.hosts[i].address)
		if err != nil || !isIP(address) {
			return fmt.Errorf("hostaddr %q must be the IP address of a TCP host", address)
		}
		u.hosts[i].address = net.JoinHostPort(address, port)
	}
	return nil
}

// harmless lists the keywords that pgconn passes over and that protect nothing.
var harmless = []string{
	"application_name", "client_encoding", "compression", "compression_columns", "compression_format",
	"compression_level", "compression_scope", "fallback_application_name", "hostaddr", "keepalives",
	"keepalives_count", "keepalives_idle", "keepalives_interval", "options", "replication", "sslcompression",
	"tcp_user_timeout", "timezone",
}

// validate refuses what would otherwise be ignored, such as a misspelt sslmode.
func (u *Upstream) validate() error {
	for _, name := range slices.Sorted(maps.Keys(u.Config.RuntimeParams)) {
		if !slices.Contains(harmless, name) && (name != "gssencmode" || u.Config.RuntimeParams[name] == "require") {
			return fmt.Errorf("the connection option %q is unknown or not supported", name)
		}
	}
	switch {
	case u.Config.ValidateConnect != nil && len(u.hosts) > 1:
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
		if tcp.IP.IsUnspecified() || tcp.IP.Equal(net.ParseIP(loopback)) {
			aliases = append(aliases, "localhost"+port, loopback+port)
		}
	}
	return slices.ContainsFunc(u.hosts, func(h *host) bool { return slices.Contains(aliases, h.address) })
}

// String lists the hosts' addresses. It never holds a password.
func (u *Upstream) String() string {
	var addresses []string
	for _, h := range u.hosts {
		addresses = append(addresses, h.address)
	}
	return strings.Join(addresses, ",")
}
