package pgwire

import (
	"github.com/pgpress/pgpress/internal/pool"
	"github.com/pgpress/pgpress/internal/wire"
)

// A merger joins a client's short CopyData messages. A wrapper from the client
// may hold only one message, so a row in a message of its own gains nothing.
type merger struct{ body pool.Buffer }

func (m *merger) put(w *CompressWriter, piece wire.Piece) error {
	const most = wire.WholeLimit
	joins := piece.Type == wire.CopyData && piece.Size > 0 && piece.Size < most/8 && w.link.wrapsEachCopyData()
	if !joins || len(m.body.B)+piece.Size > most {
		if err := m.flush(w); err != nil {
			return err
		}
	}
	if !joins {
		return w.putPiece(piece)
	}
	m.body.Append(piece.Body)
	return nil
}

func (m *merger) flush(w *CompressWriter) error {
	if len(m.body.B) == 0 {
		return nil
	}
	defer m.body.Release()
	return w.PutMessage(wire.CopyData, m.body.B)
}
