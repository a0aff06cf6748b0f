package wire

import (
	"iter"
)

// A Segment is a stretch of the message stream that is compressed at one go. It
// carries its message boundaries, so that no encoding has to look for them.
//
// A header is never cut. A body is cut only if its message is too large for one
// Segment, so nearly every Segment holds whole messages.
type Segment struct {
	Bytes []byte
	// Starts has the offset in Bytes of each header. The bytes before the first
	// one, or all of Bytes if there is none, continue an earlier message.
	Starts []int32
	// Continues is the type of that earlier message.
	Continues byte
	// Unfinished means that the last message goes on in the next Segment.
	Unfinished bool
}

// Head returns the bytes that continue a message from an earlier Segment.
func (s *Segment) Head() []byte {
	if len(s.Starts) == 0 {
		return s.Bytes
	}
	return s.Bytes[:s.Starts[0]]
}

// Message returns the message that begins at Starts[i]. Only the last one can
// be unfinished.
func (s *Segment) Message(i int) Piece { return pieceAt(s.Bytes[s.Starts[i]:]) }

func pieceAt(message []byte) Piece {
	size := SizeAt(message)
	body := message[HeaderSize:]
	if size > len(body) {
		return Piece{Type: message[0], First: true, Size: size, Body: body}
	}
	return Piece{Type: message[0], First: true, Last: true, Size: size, Body: body[:size]}
}

// Each calls f for each message that begins in the Segment, up to the first error.
func (s *Segment) Each(f func(Piece) error) error {
	for i := range s.Starts {
		if err := f(s.Message(i)); err != nil {
			return err
		}
	}
	return nil
}

// A Stretch is some consecutive messages of a Segment. Its first and its last may be cut.
type Stretch struct {
	Bytes []byte
	// Head is how many of the Bytes continue an earlier message, which is of the type Continues.
	Head      int
	Continues byte
}

// Pieces yields each message or part of one, with the offset of its Body. The head is
// not First, and never claims to be Last.
func (s Stretch) Pieces() iter.Seq2[int, Piece] {
	return func(yield func(int, Piece) bool) {
		if s.Head > 0 && !yield(0, Piece{Type: s.Continues, Body: s.Bytes[:s.Head]}) {
			return
		}
		for at := s.Head; at < len(s.Bytes); {
			piece := pieceAt(s.Bytes[at:])
			if !yield(at+HeaderSize, piece) {
				return
			}
			at += HeaderSize + len(piece.Body)
		}
	}
}

// Type returns that of the first message.
func (s Stretch) Type() byte {
	if s.Head > 0 {
		return s.Continues
	}
	return s.Bytes[0]
}
