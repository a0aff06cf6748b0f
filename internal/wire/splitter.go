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

// Split calls put for each Piece in p, and keeps an unfinished short message
// for the next call. A Piece's Body is valid until put returns.
func (s *Splitter) Split(p []byte, put func(Piece) error) error {
	for len(p) > 0 {
		piece, rest, err := s.Next(p)
		switch {
		case err != nil:
		case piece.Size > WholeLimit, piece.First && piece.Last:
			err = put(piece)
		default:
			err = s.collect(piece, put)
		}
		if err != nil {
			return err
		}
		p = rest
	}
	return nil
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
