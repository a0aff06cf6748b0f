package receive

import (
	"github.com/pgpress/pgpress/internal/format"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/wire"
)

// A checker holds decoded messages to the rules, before anybody sees them.
type checker struct {
	wire.Scanner
	rules          *format.Rules
	maxMessageSize int

	// These last for one wrapper.
	output       int64
	endedMessage bool
}

func (c *checker) beginWrapper(rules *format.Rules) {
	c.rules = rules
	c.output = 0
	c.endedMessage = false
}

func (c *checker) check(plain []byte, l *link.Link) error {
	c.output += int64(len(plain))
	if c.output > c.rules.MaxOutput {
		return format.Violation("a wrapper yields more than the limit of %d bytes", c.rules.MaxOutput)
	}
	for len(plain) > 0 {
		if c.rules.OneMessage && c.endedMessage {
			return format.Violation("a wrapper from the client holds more than one message")
		}
		if !c.rules.OneMessage {
			// Whole rows that lie within the limit need no other check.
			plain = plain[c.Span(plain[:min(len(plain), c.maxMessageSize)], c.rules.Rows):]
		}
		piece, rest, err := c.Next(plain)
		if err != nil {
			return format.Violation("a compressed %w", err)
		}
		if piece.First {
			if err := c.admit(piece); err != nil {
				return err
			}
			l.Follow(piece)
		}
		c.endedMessage = piece.Last
		plain = rest
	}
	return nil
}

func (c *checker) admit(piece wire.Piece) error {
	switch {
	case !c.rules.Receivable[piece.Type] && !c.rules.ResemblesWrapper(piece.Type, piece.Size):
		return format.Violation("a message of type %q is not allowed inside a wrapper", piece.Type)
	case piece.Size > c.maxMessageSize && !c.rules.IsIncidental(piece.Type, piece.Size):
		return format.Violation("a compressed message of %d bytes is above MaxMessageSize, %d", piece.Size, c.maxMessageSize)
	case !c.rules.PermitsSize(piece.Type, piece.Size):
		return format.Violation("a compressed message of type %q cannot have %d bytes", piece.Type, piece.Size)
	}
	return nil
}
