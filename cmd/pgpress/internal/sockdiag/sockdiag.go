// Package sockdiag asks Linux about a TCP socket on this host, whichever process
// holds it, as sock_diag(7) describes.
package sockdiag

// A Socket is one end of a TCP connection.
type Socket struct {
	State uint8  // a BPF_TCP constant of golang.org/x/sys/unix
	UID   uint32 // of its owner
	Inode uint32 // zero once no process holds it
	// Sent counts the bytes that the peer has acknowledged.
	Sent, Received int64
}
