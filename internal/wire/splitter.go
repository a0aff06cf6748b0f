package wire

import "github.com/pgpress/pgpress/internal/pool"

// WholeLimit is the largest body that is ever collected. Larger ones stream.
const WholeLimit = 32 << 10

// A Splitter cuts a stream into messages. Those of up to WholeLimit bytes come
// as one Piece, however the stream was cut. The zero Splitter is ready.
type Splitter struct {
	Scanner
	partial pool.Buffer
}

// Split consumes p up to the end of the current message, and calls put unless
// that is a short one and unfinished. The Piece's Body is valid until put returns.
func (s *Splitter) Split(p []byte, put func(Piece) error) (rest []byte, err error) {
	piece, rest, err := s.Next(p)
	switch {
	case err != nil:
		return nil, err
	case piece.Size > WholeLimit, piece.First && piece.Last:
		return rest, put(piece)
	}
	return rest, s.collect(piece, put)
}

func (s *Splitter) collect(piece Piece, put func(Piece) error) error {
	s.partial.Append(piece.Body)
	if !piece.Last {
		return nil
	}
	defer s.partial.Release()
	piece.First, piece.Body = true, s.partial.B
	return put(piece)
}

// Drain gives up on the current message, and returns the bytes of it that have
// not been put.
func (s *Splitter) Drain() []byte {
	var kept []byte
	if s.have < HeaderSize || s.size <= WholeLimit {
		kept = append(append(kept, s.header[:s.have]...), s.partial.B...)
	}
	s.partial.Release()
	s.Scanner = Scanner{}
	return kept
}
