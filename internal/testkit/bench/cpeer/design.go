// Package cpeer drives libzstd and liblz4 as the two C implementations do, for
// the benchmark to time. A whole reply is one call into C.
//
// It needs cgo, the libraries' headers and the build tag clibs. Without the tag
// it only names the designs.
package cpeer

// A Design is a wire format with an algorithm. peer.h has the same list.
type Design int

// The designs of the two C servers.
const (
	Data Design = iota
	MessagesZstd
	MessagesLZ4
)
