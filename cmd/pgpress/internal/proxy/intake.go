package proxy

import (
	"errors"
	"net"
	"os"
	"time"

	"github.com/pgpress/pgpress/internal/pool"
)

const (
	idleSize = 1 << 10
	bulkSize = 64 << 10
	loanTerm = 100 * time.Millisecond
)

// An intake reads one direction of a session. A waiting Read cannot give its
// buffer back, so the intake waits in a small one. When that fills it borrows a
// large one, and a read deadline ends the loan.
type intake struct {
	src    net.Conn
	small  []byte
	large  pool.Buffer
	onLoan bool
}

func newIntake(src net.Conn) *intake { return &intake{src: src, small: make([]byte, idleSize)} }

// read returns bytes, perhaps none, that are valid until the next call.
func (in *intake) read() ([]byte, error) {
	if !in.onLoan {
		n, err := in.src.Read(in.small)
		if n == idleSize {
			in.onLoan = true
			in.large.Grow(bulkSize)
			_ = in.src.SetReadDeadline(time.Now().Add(loanTerm))
		}
		return in.small[:n], err
	}
	space := in.large.B[:bulkSize]
	n, err := in.src.Read(space)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		if err = nil; n == 0 {
			in.release()
			_ = in.src.SetReadDeadline(time.Time{})
			return nil, nil
		}
	}
	return space[:n], err
}

func (in *intake) release() {
	in.onLoan = false
	in.large.Release()
}
