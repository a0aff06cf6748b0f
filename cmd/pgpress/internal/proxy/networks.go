package proxy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/pgpress/pgpress/internal/value"
)

// Networks is a set of peers' addresses. It is a flag's value, which each Set adds to.
type Networks struct {
	prefixes []netip.Prefix
	unix     bool // the peers of a Unix socket
}

// Set adds a list of networks, bare addresses and the words localhost and unix,
// with commas or spaces between them.
func (n *Networks) Set(list string) error {
	items := strings.FieldsFunc(value.Unquote(list), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(items) == 0 {
		return errors.New("expected an address or a network, such as 10.0.0.0/8")
	}
	for _, item := range items {
		if err := n.add(value.Unquote(item)); err != nil {
			return err
		}
	}
	return nil
}

func (n *Networks) add(item string) error {
	switch strings.ToLower(item) {
	case "unix":
		n.unix = true
		return nil
	case "localhost":
		return n.Set("127.0.0.0/8, ::1")
	}
	prefix, err := parsePrefix(item)
	if err != nil {
		return fmt.Errorf("%q is not an address, a network such as 10.0.0.0/8, localhost or unix", item)
	}
	n.prefixes = append(n.prefixes, prefix)
	return nil
}

// parsePrefix gives an IPv4-mapped network in its IPv4 form, which is how peers are compared.
func parsePrefix(text string) (netip.Prefix, error) {
	const mappingBits = 96
	text = strings.NewReplacer("[", "", "]", "").Replace(text)
	if addr, err := netip.ParseAddr(text); err == nil {
		return addr.Unmap().Prefix(addr.Unmap().BitLen())
	}
	prefix, err := netip.ParsePrefix(text)
	if err == nil && prefix.Addr().Is4In6() && prefix.Bits() >= mappingBits {
		return prefix.Addr().Unmap().Prefix(prefix.Bits() - mappingBits)
	}
	return prefix.Masked(), err
}

func (n *Networks) String() string {
	var items []string
	for _, prefix := range n.prefixes {
		items = append(items, prefix.String())
	}
	if n.unix {
		items = append(items, "unix")
	}
	return strings.Join(items, ",")
}

// Type names the value in a command's help.
func (*Networks) Type() string { return "CIDR" }

func (n *Networks) isEmpty() bool { return len(n.prefixes) == 0 && !n.unix }

func (n *Networks) contains(addr net.Addr) bool {
	switch addr := addr.(type) {
	case *net.TCPAddr:
		ip := addr.AddrPort().Addr().Unmap().WithZone("")
		return slices.ContainsFunc(n.prefixes, func(prefix netip.Prefix) bool { return prefix.Contains(ip) })
	case *net.UnixAddr:
		return n.unix
	}
	return false
}
