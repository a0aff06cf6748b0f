package main

import (
	"fmt"
	"net"
	"strings"

	"github.com/coreos/go-systemd/v22/activation"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
)

// clientListeners returns the sockets that systemd has passed, or else that of --listen.
func (f *serviceFlags) clientListeners() ([]net.Listener, error) {
	var listeners []net.Listener
	for _, file := range activation.Files(true) {
		ln, err := net.FileListener(file)
		if err != nil {
			return nil, fmt.Errorf("cannot use the socket %s from systemd, which must be a ListenStream: %w", file.Name(), err)
		}
		_ = file.Close() // The listener has a copy.
		listeners = append(listeners, ln)
	}
	if listeners != nil {
		return listeners, nil
	}
	ln, err := f.listenOn(f.listen, f.defaultPort)
	if err != nil {
		return nil, fmt.Errorf("cannot use --listen %s: %w", f.listen, err)
	}
	return []net.Listener{ln}, nil
}

func (f *serviceFlags) listenOn(address string, defaultPort int) (net.Listener, error) {
	if f.reusePort {
		return proxy.ListenShared(address, defaultPort)
	}
	return proxy.Listen(address, defaultPort)
}

func addressesOf(listeners []net.Listener) string {
	var addresses []string
	for _, ln := range listeners {
		addresses = append(addresses, ln.Addr().String())
	}
	return strings.Join(addresses, ",")
}
