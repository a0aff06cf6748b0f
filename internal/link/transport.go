package link

import "net"

// A Borrowed transport is closed by its owner, as pgx closes its socket, so the
// Conn above it is never closed.
type Borrowed interface {
	// CallAtEnd gives the transport a function to call when the connection is over.
	CallAtEnd(end func())
}

// Beneath returns the first layer of a transport that is a T. It looks through each layer
// that has crypto/tls's NetConn method.
func Beneath[T any](transport any) (layer T, ok bool) {
	for {
		if layer, ok = transport.(T); ok {
			return layer, true
		}
		upper, hasLower := transport.(interface{ NetConn() net.Conn })
		if !hasLower {
			return layer, false
		}
		transport = upper.NetConn()
	}
}
