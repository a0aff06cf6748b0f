package proxy

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"syscall"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
)

// Listen listens on any address that [conninfo.ListenAddress] reads.
func Listen(text string, defaultPort int) (net.Listener, error) {
	network, address, err := conninfo.ListenAddress(text, defaultPort)
	if err != nil {
		return nil, err
	}
	if network == "unix" {
		removeIfStale(address)
	}
	return net.Listen(network, address)
}

// removeIfStale clears away the socket of a process that was killed.
func removeIfStale(path string) {
	if info, err := os.Stat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		_ = conn.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(path) // Otherwise listening fails, and says why.
	}
}
