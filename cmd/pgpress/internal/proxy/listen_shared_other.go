//go:build !linux

package proxy

import (
	"errors"
	"net"
)

func listenShared(string) (net.Listener, error) {
	return nil, errors.New("--reuse-port needs Linux")
}
