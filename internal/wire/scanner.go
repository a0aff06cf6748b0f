package wire

// A Piece is a message, or a part of one.
type Piece struct {
	Type  byte
	First bool // the header has just become complete
	Last  bool // Body ends the message
	Size  int  // of the whole body
	Body  []byte
}

// A Scanner follows message boundaries through a stream that is cut anywhere.
// It keeps nothing but a header. The zero Scanner stands at a boundary.
type Scanner struct {
	header     [HeaderSize]byte
	have       int // bytes of header seen
	size, left int
}

// AtBoundary reports whether no message has been begun.
func (s *Scanner) AtBoundary() bool { return s.have == 0 }

// Next consumes p up to the end of the current message. The Piece is zero if p
// ends inside a header. After an error the Scanner is of no further use.
func (s *Scanner) Next(p []byte) (piece Piece, rest []byte, err error) {
	if s.have < HeaderSize {
		n := copy(s.header[s.have:], p)
		if s.have, p = s.have+n, p[n:]; s.have < HeaderSize {
			return Piece{}, nil, nil
		}
		if s.size, err = BodySize(s.header[:]); err != nil {
			return Piece{}, nil, err
		}
		s.left, piece.First = s.size, true
	}
	n := min(len(p), s.left)
	if s.left -= n; s.left == 0 {
		s.have, piece.Last = 0, true
	}
	piece.Type, piece.Size, piece.Body = s.header[0], s.size, p[:n]
	return piece, p[n:], nil
}
