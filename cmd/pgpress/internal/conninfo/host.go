package conninfo

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"net/netip"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

const standardPort = "5432"

// A Host is one of the servers to try.
type Host struct {
	Name, Port       string // as the password file has them
	Network, Address string // to dial
	// TLSAttempts are the one or two attempts that sslmode asks for, in order.
	// A nil attempt is in the clear.
	TLSAttempts []*tls.Config
	// Remote is nil unless another machine dials the Host.
	Remote *Remote
}

// A place is one entry of host, hostaddr and port. Each may be empty.
type place struct{ name, ip, port string }

// places pairs up the lists in host, hostaddr and port.
func (k Keywords) places() ([]place, error) {
	names := strings.Split(cmp.Or(k.Get("host"), k.Get("hostaddr")), ",")
	ips := make([]string, len(names))
	if list := k.Get("hostaddr"); list != "" {
		ips = strings.Split(list, ",")
	}
	if len(ips) != len(names) {
		return nil, fmt.Errorf("could not match %d host names to %d hostaddr values", len(names), len(ips))
	}
	ports := strings.Split(k.Get("port"), ",")
	if len(ports) == 1 {
		ports = slices.Repeat(ports, len(names))
	}
	if len(ports) != len(names) {
		return nil, fmt.Errorf("could not match %d port numbers to %d hosts", len(ports), len(names))
	}
	var places []place
	for i, name := range names {
		places = append(places, place{name: name, ip: ips[i], port: ports[i]})
	}
	return places, nil
}

func (k Keywords) hosts() ([]*Host, error) {
	places, err := k.places()
	if err != nil {
		return nil, err
	}
	var hosts []*Host
	for _, p := range places {
		h, err := newHost(p)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, h)
	}
	return hosts, nil
}

// newHost dials the IP address, if there is one, in place of the name. TLS still verifies the name.
func newHost(p place) (*Host, error) {
	name, ip := withoutBrackets(p.name), withoutBrackets(p.ip)
	if !isSocketDirectory(name) && strings.ContainsAny(name, "[]") {
		return nil, errors.New("invalid host: only an IPv6 address may stand in brackets, and the port has its own keyword")
	}
	number, err := parseInteger(cmp.Or(p.port, standardPort))
	if err != nil || number < 1 || number > math.MaxUint16 {
		// In a URL with a stray slash, the "port" is part of the password.
		return nil, errors.New("invalid port: use a number from 1 to 65535")
	}
	if ip != "" && !isIP(ip) {
		return nil, fmt.Errorf("hostaddr %q must be an IP address", ip)
	}
	if ip != "" && (name == "" || isSocketDirectory(name)) {
		name = ip
	}
	h := &Host{Name: cmp.Or(name, defaultHost()), Port: strconv.Itoa(number)}
	if isSocketDirectory(h.Name) {
		h.Network = "unix"
		h.Address = SocketPath(h.Name, h.Port)
	} else {
		h.Network = "tcp"
		h.Address = net.JoinHostPort(cmp.Or(ip, h.Name), h.Port)
	}
	return h, nil
}

// withoutBrackets takes an IPv6 address as people write it in a URL.
func withoutBrackets(host string) string {
	if inside := strings.TrimSuffix(strings.TrimPrefix(host, "["), "]"); isIP(inside) {
		return inside
	}
	return host
}

func isSocketDirectory(name string) bool { return filepath.IsAbs(name) || strings.HasPrefix(name, "/") }

// SocketPath returns the socket that libpq looks for in a directory.
func SocketPath(dir, port string) string { return filepath.Join(dir, socketPrefix+port) }

// defaultHost guesses the directory that is built into libpq.
func defaultHost() string {
	for _, dir := range []string{"/var/run/postgresql", "/private/tmp", "/tmp"} {
		if runtime.GOOS != "windows" && exists(dir) {
			return dir
		}
	}
	return "localhost"
}

// IsLocal reports whether a Host from [Host.Resolve] is a Unix socket or on loopback.
func (h *Host) IsLocal() bool {
	address, err := netip.ParseAddrPort(h.Address)
	return h.Network == "unix" || err == nil && (address.Addr().IsLoopback() || address.Addr().IsUnspecified())
}

// PortNumber returns the Port as a number.
func (h *Host) PortNumber() uint16 {
	number, _ := strconv.Atoi(h.Port) // newHost wrote it.
	return uint16(number)
}

// InOrder returns hosts in the order to try them, which load_balance_hosts decides.
func (info *Info) InOrder(hosts []*Host) []*Host {
	if info.Keywords.Get("load_balance_hosts") != "random" {
		return hosts
	}
	var shuffled []*Host
	for _, i := range rand.Perm(len(hosts)) {
		shuffled = append(shuffled, hosts[i])
	}
	return shuffled
}

// Resolve returns a copy of the Host for each of its IP addresses.
func (h *Host) Resolve(ctx context.Context) ([]*Host, error) {
	if h.Network != "tcp" || h.Remote != nil {
		return []*Host{h}, nil
	}
	name, _, _ := net.SplitHostPort(h.Address) // newHost joined them.
	ips, err := net.DefaultResolver.LookupHost(ctx, name)
	if err != nil {
		return nil, err
	}
	var resolved []*Host
	for _, ip := range ips {
		one := *h
		one.Address = net.JoinHostPort(ip, h.Port)
		resolved = append(resolved, &one)
	}
	return resolved, nil
}
