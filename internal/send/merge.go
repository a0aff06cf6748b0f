package send

import "github.com/pgpress/pgpress/internal/wire"

// merge joins a client's short CopyData messages. In the standard format a wrapper
// from the client holds only one message, so a row in a message of its own gains nothing.
func (s *Stream) merge(piece wire.Piece) error {
	const (
		maxMerged = wire.WholeLimit
		maxShort  = maxMerged / 8
	)
	joins := piece.Type == wire.CopyData && piece.Size > 0 && piece.Size < maxShort && s.wrapsEachCopyData()
	if !joins || len(s.merged.B)+piece.Size > maxMerged {
		if err := s.flushMerged(); err != nil {
			return err
		}
	}
	if !joins {
		return s.writer.Put(piece)
	}
	s.merged.Append(piece.Body)
	return nil
}

func (s *Stream) wrapsEachCopyData() bool {
	rules := s.link.Status().Send
	return rules != nil && rules.OneMessage && !s.link.InCopyBoth()
}

func (s *Stream) flushMerged() error {
	if len(s.merged.B) == 0 {
		return nil
	}
	defer s.merged.Release()
	return s.writer.Put(wire.Whole(wire.CopyData, s.merged.B))
}
