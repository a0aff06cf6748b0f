//go:build !linux

package sockdiag

import (
	"errors"
	"net/netip"
)

// Lookup works only on Linux.
func Lookup(_, _ netip.AddrPort) (Socket, error) { return Socket{}, errors.ErrUnsupported }
