package codec

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/pgpress/pgpress/internal/pool"
)

// input is the compressed bytes at hand. It copies only a part that is cut
// across calls.
type input struct {
	fresh []byte      // the caller's, for the length of one call
	kept  pool.Buffer // the beginning of the part that comes next
}

// peek returns the next n bytes, or errStarved. A later peek or skip must not
// ask for fewer.
func (in *input) peek(n int) ([]byte, error) {
	if len(in.kept.B) == 0 && len(in.fresh) >= n {
		return in.fresh[:n], nil
	}
	if missing := n - len(in.kept.B); missing > 0 && len(in.fresh) > 0 {
		in.kept.Grow(missing)
		in.kept.Append(in.upTo(missing))
	}
	if len(in.kept.B) < n {
		return nil, errStarved
	}
	return in.kept.B[:n], nil
}

// take is peek, and consumes the bytes. They stay valid until the next call.
func (in *input) take(n int) ([]byte, error) {
	p, err := in.peek(n)
	switch {
	case err != nil:
	case len(in.kept.B) == 0:
		in.fresh = in.fresh[n:]
	default:
		in.kept.B = in.kept.B[:0]
	}
	return p, err
}

// upTo consumes as many of the next n bytes as have come, between whole parts.
func (in *input) upTo(n int) []byte {
	p := in.fresh[:min(n, len(in.fresh))]
	in.fresh = in.fresh[len(p):]
	return p
}

func (in *input) reset() { in.kept.Release() }

// A skippable passes over the kind of frame that zstd and LZ4 both reserve for
// other people's data.
type skippable struct {
	begun     bool
	remaining int
}

const maxSkippable = 1 << 20

func isSkippable(magic []byte) bool {
	return binary.LittleEndian.Uint32(magic)&^0xf == 0x184d2a50
}

func (s *skippable) step(in *input) error {
	if !s.begun {
		header, err := in.take(8)
		if err != nil {
			return err
		}
		size := binary.LittleEndian.Uint32(header[4:])
		if size > maxSkippable {
			return fmt.Errorf("a skippable frame of %d bytes is above the limit of %d", size, maxSkippable)
		}
		s.begun = true
		s.remaining = int(size)
	}
	s.remaining -= len(in.upTo(s.remaining))
	if s.remaining > 0 {
		return errStarved
	}
	return io.EOF
}
