package proxy

import (
	"bytes"
	"crypto/tls"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/internal/wire"
)

// socketPair returns the proxy's end of a connection, and its peer's.
func socketPair(t *testing.T) (*socket, *peer) {
	ln := listenOnLoopback(t)
	far := dial(t, ln.Addr().String())
	near := newPeer(t, must(ln.Accept()))
	return newSocket(near.Conn), far
}

// awaitFIN returns once all that the peer sent before its FIN has arrived.
func awaitFIN(t *testing.T, s *socket) {
	eventually(t, "the data arrives", func() bool { return s.peerState() == peerFinished })
}

func TestBatchTakesEveryRecordThatHasArrived(t *testing.T) {
	from, far := socketPair(t)
	to, _ := socketPair(t)
	cert := pgtest.SelfSigned(t)
	src := tls.Client(newRecordConn(from), cert.ClientConfig())
	sender := far.serveTLS(cert.ServerConfig())
	change := bytes.Repeat([]byte("change "), 10)
	wait := sender.inBackground(change)
	in := newIntake(src, from, to, compressedBatchSize)
	defer in.release()
	if batch, err := in.read(); err != nil || !bytes.Equal(batch, change) || wait() != nil {
		t.Fatalf("a lone record gave %q, %v", batch, err)
	}

	const records = 300
	for range records {
		sender.write(change)
	}
	far.closeWrite()
	awaitFIN(t, from)
	if batch, _ := in.read(); !bytes.Equal(batch, bytes.Repeat(change, records)) {
		t.Errorf("the batch has %d bytes of %d", len(batch), records*len(change))
	}
}

func TestStalledDirectionBorrowsNothing(t *testing.T) {
	from, _ := socketPair(t)
	to, _ := socketPair(t)
	src := bytes.NewReader(make([]byte, 3*compressedBatchSize))
	in := newIntake(src, from, to, compressedBatchSize)
	defer in.release()
	if batch := must(in.read()); len(batch) != compressedBatchSize {
		t.Fatalf("a busy source gave a batch of %d bytes", len(batch))
	}

	newPeer(t, to).flood(wire.DataRow)
	size := make(chan int)
	go func() { size <- len(must(in.read())) }()
	eventually(t, "the intake waits for room", to.isWriting)
	if held := cap(in.large.B); held > 0 {
		t.Errorf("it holds %d bytes meanwhile", held)
	}
	_ = to.Close() // That ends the wait too.
	if got := <-size; got != compressedBatchSize {
		t.Errorf("it resumed with a batch of %d bytes", got)
	}
}
