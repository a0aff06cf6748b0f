package pgwire

import (
	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/negotiate"
)

// Stats is a snapshot of one connection.
type Stats struct {
	// Terms holds the format, or the reason why there is none.
	negotiate.Terms
	// Confirmed is false on a client whose offer has met only silence. Either
	// the server accepted as the C servers do, or it ignores protocol options.
	Confirmed bool
	// Algorithm is that of the latest wrapper, and none before the first.
	Algorithm      compress.Algorithm
	Sent, Received Traffic
}

// Traffic counts one direction of a connection, inside any TLS that pgpress
// or the driver beneath it has set up.
type Traffic struct {
	PlainBytes int64 // what the messages come to without compression
	WireBytes  int64 // what they came to
	Wrappers   int64
	Frames     int64 // begun
	// Damaged counts the received wrappers that failed the check which columns and repeats
	// carry, or could not be decoded. The first one ends its connection.
	Damaged int64
}

func statsOf(l *link.Link) Stats {
	status := l.Status()
	return Stats{
		Terms:     status.Terms,
		Confirmed: status.Confirmed,
		Algorithm: l.Algorithm(),
		Sent:      Traffic(l.Sent.Counts()),
		Received:  Traffic(l.Received.Counts()),
	}
}
