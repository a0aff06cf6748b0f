package pgwire_test

import (
	"bytes"
	"errors"
	"net"
	"os"
	"testing"
	"time"

	"github.com/pgpress/pgpress/pgwire"
)

// A client that cancels must still read all that the server has written.
func TestAServerDoesNotRunFarAheadOfItsClient(t *testing.T) {
	client, server := connect(t, dataMode, unbuffered())
	const receiveBuffer = 32 << 10 // which the system doubles
	must(t, client.NetConn().(*net.TCPConn).SetReadBuffer(receiveBuffer))
	padded := orders(1, 200)
	for _, values := range padded {
		values[3] = bytes.Repeat([]byte{' '}, 1000)
	}
	writeUntilBlocked(t, server, padded.dataRows())
	// Without a limit the socket takes megabytes.
	if sent := server.Stats().Sent; sent.WireBytes > 512<<10 {
		t.Errorf("the server has written %+v", sent)
	}
}

func writeUntilBlocked(t *testing.T, server *pgwire.Conn, rows []byte) {
	for server.Stats().Sent.WireBytes < 16<<20 {
		must(t, server.SetWriteDeadline(time.Now().Add(time.Second)))
		_, err := server.Write(rows)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		must(t, err)
	}
}
