package pgwire

import (
	"io"

	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/receive"
	"github.com/pgpress/pgpress/negotiate"
)

// A Reader turns what a client sends into the plain protocol, for a
// pgproto3.Backend or any other parser. It refuses wrappers until it is paired.
//
// It serves one goroutine at a time. An error from the source, such as a
// timeout, loses nothing and Read can be called again. An [ErrProtocol] is final.
type Reader struct{ reader *receive.Reader }

// NewReader returns a Reader of src, which must stand at the start of a message
// or a startup packet.
func NewReader(src io.Reader) *Reader {
	return &Reader{receive.NewReader(src, link.New(link.Server), receive.Options{ExpectsStartup: true})}
}

// Pair makes r accept the wrappers that were agreed for out's connection, at
// the times when the protocol allows them: it learns those from what out sends.
//
// Call it before the first ReadyForQuery. Only then is the client granted columns
// and repeats, since both change what the client sends.
func (r *Reader) Pair(out *CompressWriter) {
	r.reader.SetLink(out.link)
	if out.link.Phase() != link.Ready {
		out.link.Agree(out.agreed.Paired(), out.agreed.Format != negotiate.NoFormat)
	}
}

// Read implements io.Reader. It waits for the source only if it has nothing to
// return. A p of 128 KiB or more saves a copy.
func (r *Reader) Read(p []byte) (int, error) { return r.reader.Read(p) }

// Close gives r's memory to other connections, which otherwise it leaves to the
// garbage collector. It does not close the source. The error is always nil.
func (r *Reader) Close() error {
	r.reader.Close()
	return nil
}
