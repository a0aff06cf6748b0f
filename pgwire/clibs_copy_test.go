//go:build clibs

package pgwire_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/testkit/clib"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

var (
	clibQuery    = clib.Message('Q', []byte("COPY t FROM STDIN\x00"))
	clibCopyData = clib.Message('d', clibText(0, 500))
	clibCopyDone = clib.Message('c', nil)
	clibCopyFail = clib.Message('f', []byte("cancelled\x00"))
)

// clibClient is our client, with the C server at the other end.
type clibClient struct {
	t         *testing.T
	conn      *pgwire.Conn
	server    *clib.Receiver
	replies   bytes.Buffer
	writeSize int
	want      []byte
}

// clibConnect finishes the startup, runs script, and checks all that the server got.
func clibConnect(t *testing.T, level int, script func(*clibClient)) *clib.Receiver {
	t.Helper()
	c := &clibClient{t: t, server: clib.NewDataServer(), writeSize: 1 << 30}
	defer c.server.Close()
	offer := negotiate.Offer{Format: negotiate.CompressedData, Method: compress.Method{Level: level}}
	c.conn = pgwire.Client(replayConn{&c.replies, c.server}, &pgwire.ClientConfig{Offer: offer})
	defer c.conn.Close()

	startup := &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "u"}}
	clibWrite(t, c.conn, c.writeSize, replayEncode(t, startup))
	c.want = bytes.Clone(c.server.Plain())
	c.replies.Write(slices.Concat(clib.Message('R', make([]byte, 4)), clibAcknowledgement(negotiate.CompressedData)))
	c.hear("Z")
	script(c)
	replayCheck(t, c.server.Close())
	return c.server
}

// hear has the server send messages of these types, and the client read them.
func (c *clibClient) hear(types string) {
	c.t.Helper()
	c.server.Sent(types)
	for _, typ := range []byte(types) {
		c.replies.Write(clib.Message(typ, []byte("I")))
	}
	_, err := io.Copy(io.Discard, c.conn)
	replayCheck(c.t, err)
}

// send also checks that the server can decode it all, since a driver never flushes.
func (c *clibClient) send(messages ...[]byte) {
	c.t.Helper()
	c.want = append(c.want, slices.Concat(messages...)...)
	clibWrite(c.t, c.conn, c.writeSize, messages...)
	clibEqual(c.t, c.server.Plain(), c.want)
}

func TestCServerReadsCopy(t *testing.T) {
	var data [][]byte
	for _, size := range []int{500, 0, 10, 500, 64<<10 - 6, 64<<10 - 5, 64<<10 - 4, 128<<10 - 5} {
		data = append(data, clib.Message('d', clibText(size, size)), clib.Message('d', clibNoise(size, size)))
	}
	for _, level := range []int{-1, 0, 9} {
		for _, writeSize := range []int{997, 64 << 10, 1 << 30} {
			t.Run(fmt.Sprint("level", level, "/", writeSize), func(t *testing.T) {
				server := clibConnect(t, level, func(c *clibClient) {
					c.writeSize = writeSize
					c.send(clibQuery)
					c.hear("G")
					c.send(data...)
					c.send(clibCopyDone)
				})
				const short = 2 * (5 + 15) // the rows that are not worth a wrapper
				if got, want := clibOutput(server), len(slices.Concat(data...))-short; got != want {
					t.Errorf("%d bytes were compressed, want %d", got, want)
				}
			})
		}
	}
}

func TestCServerReadsAHugeCopyData(t *testing.T) {
	server := clibConnect(t, 0, func(c *clibClient) {
		c.send(clibQuery, clib.Message('d', bytes.Repeat(clibText(0, 1<<10), 16<<10+1)), clibCopyDone)
	})
	clibWantShape(t, server, "z[] z[d] z[]$ c")
}

func TestCServerReadsTheNextCopy(t *testing.T) {
	const next = " Q z[d] z[]$ c"
	for name, tt := range map[string]struct {
		first func(*clibClient)
		shape string
	}{
		"after success": {func(c *clibClient) {
			c.send(clibCopyData, clibCopyData, clibCopyDone)
			c.hear("CZ")
		}, "z[d] z[d] z[]$ c"},
		"after an empty one": {func(c *clibClient) {
			c.send(clibCopyDone)
			c.hear("CZ")
		}, "Q c"},
		"after Flush and Sync within": {func(c *clibClient) {
			c.send(clibCopyData, clib.Message('H', nil), clib.Message('S', nil), clibCopyData, clibCopyDone)
			c.hear("CZ")
		}, "z[d] H S z[d] z[]$ c"},
		"after the client failed": {func(c *clibClient) {
			c.send(clibCopyData, clibCopyFail)
			c.hear("EZ")
		}, "z[d] z[]$ f"},
		"after the server failed": {func(c *clibClient) {
			c.send(clibCopyData)
			c.hear("EZ")
			c.send(clibCopyData, clibCopyDone)
		}, "z[d] z[d] z[]$ c"},
		// The server's decoder is still inside the frame, so that must go on.
		"after the driver just stopped": {func(c *clibClient) {
			c.send(clibCopyData)
			c.hear("EZ")
		}, "z[d]"},
	} {
		t.Run(name, func(t *testing.T) {
			clibWantShape(t, clibConnect(t, 0, func(c *clibClient) {
				c.send(clibQuery)
				c.hear("G")
				tt.first(c)
				c.send(clibQuery, clibCopyData, clibCopyDone) // pgx does not wait for CopyInResponse
			}), tt.shape+next)
		})
	}
}

func TestCServerGetsPlainStandbyReplies(t *testing.T) {
	clibWantShape(t, clibConnect(t, 0, func(c *clibClient) {
		c.send(clibQuery)
		c.hear("W")
		c.send(clibCopyData)
		c.hear("c")
		c.send(clibCopyData, clibCopyDone)
	}), "Q d d c")
}
