package proxy

import (
	"errors"
	"io/fs"
	"net"
	"os"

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

// ListenShared listens on a TCP port that other processes of this user may
// listen on too, so that one can take over from another.
func ListenShared(text string, defaultPort int) (net.Listener, error) {
	network, address, err := conninfo.ListenAddress(text, defaultPort)
	if err != nil {
		return nil, err
	}
	if network == "unix" {
		return nil, errors.New("--reuse-port cannot share a Unix socket; use systemd's socket activation")
	}
	return listenShared(address)
}

// removeIfStale clears away the socket of a process that was killed.
func removeIfStale(path string) {
	if info, err := os.Stat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		_ = conn.Close()
	} else if errors.Is(err, errConnectionRefused) {
		_ = os.Remove(path) // Otherwise listening fails, and says why.
	}
}
