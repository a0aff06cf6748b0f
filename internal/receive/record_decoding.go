package receive

import (
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/records"
)

// decodeRecord decodes the first record in the rest of a wrapper.
func (u *unpacker) decodeRecord(p, room []byte) (plain []byte, n int, err error) {
	frames := u.records.Frames()
	u.records.Scratch = room
	plain, rest, err := u.records.Next(p)
	u.records.Scratch = nil
	if err != nil {
		return nil, 0, format.Violation("%w", err)
	}
	if u.records.Frames() > frames {
		u.link.Received.Frames(1)
	}
	switch {
	case records.IsNotice(p):
		u.link.History.ReceivedNotice()
		err = u.countEmpty()
	case records.IsNotice(rest):
		// The driver may answer this record's messages before it reads again.
		_, rest, err = u.records.Next(rest)
		u.link.History.ReceivedNotice()
	}
	if len(rest) == 0 {
		u.part = noWrapper
	}
	return plain, len(p) - len(rest), err
}
