package wire

import "slices"

// A Piece is a message, or a part of one.
type Piece struct {
	Type  byte
	First bool // the header has just become complete
	Last  bool // Body ends the message
	Size  int  // of the whole body
	Body  []byte
}

// Whole returns the Piece that is all of a message.
func Whole(typ byte, body []byte) Piece {
	return Piece{Type: typ, First: true, Last: true, Size: len(body), Body: body}
}

// A Scanner follows message boundaries through a stream that is cut anywhere.
// It keeps nothing but a header. The zero Scanner stands at a boundary. After an
// error it is of no further use.
type Scanner struct {
	header [HeaderSize]byte
	have   int // bytes of the header seen
	size   int // of the body
	left   int // bytes of the body to come
}

// AtBoundary reports whether no message has been begun.
func (s *Scanner) AtBoundary() bool { return s.have == 0 }

// Last returns the type of the latest message that has been begun.
func (s *Scanner) Last() byte { return s.header[0] }

// Header returns a copy of as much of the current message's header as has come.
func (s *Scanner) Header() []byte { return slices.Clone(s.header[:s.have]) }

// Next consumes p up to the end of the current message. The Piece is zero if p
// ends inside a header.
func (s *Scanner) Next(p []byte) (piece Piece, rest []byte, err error) {
	if s.have < HeaderSize {
		n := copy(s.header[s.have:], p)
		s.have += n
		p = p[n:]
		if s.have < HeaderSize {
			return Piece{}, nil, nil
		}
		s.size, err = BodySize(s.header[:])
		if err != nil {
			return Piece{}, nil, err
		}
		s.left = s.size
		piece.First = true
	}
	n := min(len(p), s.left)
	s.left -= n
	if s.left == 0 {
		s.have = 0
		piece.Last = true
	}
	piece.Type = s.header[0]
	piece.Size = s.size
	piece.Body = p[:n]
	return piece, p[n:], nil
}

// Span consumes the whole messages at the front of p whose types are in the set,
// and returns their size. It is much faster than Next. Inside a message it
// consumes nothing.
func (s *Scanner) Span(p []byte, types *TypeSet) int {
	if !s.AtBoundary() {
		return 0
	}
	n, last := Span(p, types)
	if n > 0 {
		s.header[0] = last
	}
	return n
}

var anyType = AllBut()

// Skip consumes all of p.
func (s *Scanner) Skip(p []byte) (err error) {
	for len(p) > 0 && err == nil {
		_, p, err = s.Next(p[s.Span(p, anyType):])
	}
	return err
}
