package wire

import "encoding/binary"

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
func (s *Segment) Message(i int) Piece {
	message := s.Bytes[s.Starts[i]:]
	size := int(binary.BigEndian.Uint32(message[1:])) - 4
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
