package conninfo

import (
	"crypto/tls"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// A Host is one of the servers to try.
type Host struct {
	Name, Port       string // as the password file has them
	Network, Address string // to dial
	// Ways are sslmode's one or two ways to connect, in order. Nil is in the clear.
	Ways []*tls.Config
	// Config is that of the Info. It alone has the client certificate for the Ways.
	Config *pgconn.Config
}

// hostsOf regroups pgconn's flat list of attempts.
func hostsOf(config *pgconn.Config) []*Host {
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	var hosts []*Host
	var last *Host
	for _, attempt := range append([]*pgconn.FallbackConfig{first}, config.Fallbacks...) {
		network, address := pgconn.NetworkAddress(attempt.Host, attempt.Port)
		isOtherWay := last != nil && last.Address == address && len(last.Ways) == 1 && (last.Ways[0] == nil) != (attempt.TLSConfig == nil)
		if !isOtherWay {
			last = &Host{Name: attempt.Host, Port: strconv.Itoa(int(attempt.Port)), Network: network, Address: address, Config: config}
			hosts = append(hosts, last)
		}
		last.Ways = append(last.Ways, attempt.TLSConfig)
	}
	return hosts
}

// redirect dials hostaddr in place of the hosts' names, which TLS still verifies.
func (info *Info) redirect() error {
	hostaddr := info.Keywords.Get("hostaddr")
	if hostaddr == "" {
		return nil
	}
	addresses := strings.Split(hostaddr, ",")
	if len(addresses) != len(info.Hosts) {
		return fmt.Errorf("could not match %d host names to %d hostaddr values", len(info.Hosts), len(addresses))
	}
	for i, h := range info.Hosts {
		if addresses[i] == "" {
			continue
		} else if h.Network != "tcp" || !isIP(addresses[i]) {
			return fmt.Errorf("hostaddr %q must be the IP address of a TCP host", addresses[i])
		}
		h.Address = net.JoinHostPort(addresses[i], h.Port)
	}
	return nil
}
