package proxy

import (
	"errors"
	"io"
	"os"
	"sync/atomic"

	"github.com/pgpress/pgpress/internal/pool"
)

const (
	idleSize = 1 << 10
	// Each Write to the compressed leg may be compressed by itself, so it pays
	// to make it large. The plain leg needs only room to decode into.
	compressedBatchSize = 256 << 10
	plainBatchSize      = 128 << 10
	// A session whose Write blocks keeps its batch. So that a crowd of them holds little,
	// batches are small while more than maxFullLoans are out.
	crowdedBatchSize = 16 << 10
	maxFullLoans     = 64
)

// loans counts the intakes that hold a large buffer.
var loans atomic.Int32

// An intake reads one direction of a session in batches. A batch is all that
// has arrived, up to a limit: the intake never waits for more.
//
// It waits for the source, and for room at the destination, with only a small
// buffer. It borrows a large one when both are ready.
type intake struct {
	src      io.Reader
	from, to *socket // beneath src, and beneath the destination
	limit    int

	small   []byte
	large   pool.Buffer
	loan    int  // the size of large, while it is borrowed
	wasFull bool // the latest batch reached the limit
}

func newIntake(src io.Reader, from, to *socket, limit int) *intake {
	return &intake{src: src, from: from, to: to, limit: limit, small: make([]byte, idleSize)}
}

// read returns a batch, perhaps empty, that is valid until the next call.
func (in *intake) read() ([]byte, error) {
	if in.wasFull && in.to.hasRoom() {
		return in.gatherLarge(nil)
	}
	in.release()
	in.to.awaitWindow()
	n, err := in.src.Read(in.small)
	if err != nil {
		return in.small[:n], err
	}
	batch, err := in.gather(in.small[:n])
	if err != nil || len(batch) < idleSize {
		return batch, err
	}
	in.to.awaitRoom()
	return in.gatherLarge(batch)
}

func (in *intake) gatherLarge(start []byte) ([]byte, error) {
	if in.loan == 0 {
		in.borrow()
	}
	batch, err := in.gather(append(in.large.B[:0:in.loan], start...))
	in.wasFull = len(batch) == in.loan
	return batch, err
}

// gather appends what has arrived, up to the capacity of batch. One Read is not
// enough for that, since TLS returns a record at a time.
func (in *intake) gather(batch []byte) ([]byte, error) {
	in.from.noWait.Store(true)
	defer in.from.noWait.Store(false)
	for len(batch) < cap(batch) {
		n, err := in.src.Read(batch[len(batch):cap(batch)])
		batch = batch[:len(batch)+n]
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
		if err != nil {
			return batch, err
		}
	}
	return batch, nil
}

func (in *intake) borrow() {
	in.loan = in.limit
	if loans.Add(1) > maxFullLoans {
		in.loan = crowdedBatchSize
	}
	in.large.Grow(in.loan)
}

func (in *intake) release() {
	if in.loan > 0 {
		loans.Add(-1)
	}
	in.loan = 0
	in.wasFull = false
	in.large.Release()
}
