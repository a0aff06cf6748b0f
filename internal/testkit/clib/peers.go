//go:build clibs

package clib

import (
	"bytes"
	"slices"
	"strings"
)

const (
	dataOption     = "_pq_.compression"
	messagesOption = "_pq_.supported_compressions"

	startupType = 0 // stands in for the type byte that a startup packet lacks
)

// NewDataClient returns libpq after it has offered CompressedData.
func NewDataClient() *Receiver {
	return &Receiver{
		peer:   &libpq{option: dataOption, pendingReplies: 1},
		format: &dataFormat{inner: "Dd", boundaries: "Z"},
	}
}

// NewMessagesClient returns libpq after it has offered CompressedMessages, with
// zstd and lz4.
func NewMessagesClient() *Receiver {
	return &Receiver{peer: &libpq{option: messagesOption, pendingReplies: 1}, format: &messagesFormat{}}
}

// NewDataServer returns the CompressedData server. Its input begins with the
// StartupMessage.
func NewDataServer() *Receiver {
	return &Receiver{
		peer:         &server{},
		format:       &dataFormat{inner: "d", boundaries: "cf", oneMessage: true},
		needsStartup: true,
	}
}

type libpq struct {
	option         string
	declined       bool
	authenticated  bool
	ready          bool // the first ReadyForQuery has come
	pendingReplies int  // ReadyForQuery messages that it waits for
	unsynced       bool // it has sent part of an extended query, and no Sync yet
}

func (c *libpq) sent(typ byte) {
	switch typ {
	case 'Q', 'S', 'F':
		c.pendingReplies++
		c.unsynced = false
	case 'P', 'B', 'D', 'E', 'C':
		c.unsynced = true
	}
}

func (c *libpq) admit(typ byte, body []byte) error {
	switch typ {
	case 'v':
		c.declined = len(body) > 8 && slices.Contains(strings.Split(string(body[8:]), "\x00"), c.option)
	case 'R':
		c.authenticated = bytes.Equal(body, []byte{0, 0, 0, 0})
	case 'Z':
		c.ready = true
		c.pendingReplies = max(c.pendingReplies-1, 0)
	case 'z':
		return c.admitWrapper()
	}
	return nil
}

func (c *libpq) admitWrapper() error {
	switch {
	case c.declined:
		return Violation("wrapper without negotiation")
	case !c.authenticated:
		return Violation("wrapper before AuthenticationOk")
	case !c.ready && c.option == dataOption:
		return Violation("wrapper before the first ReadyForQuery")
	case c.pendingReplies == 0 && !c.unsynced:
		// libpq drops it undecoded, which loses its content and the history.
		return Violation("wrapper while idle")
	}
	return nil
}

func (*libpq) checkLength(typ byte, length int) error {
	if length > 30000 && strings.IndexByte("dDEVNATtz", typ) < 0 {
		return violationf("%q with length %d, above 30000", typ, length)
	}
	return nil
}

type server struct {
	negotiated bool
	ready      bool
	copyBoth   bool
}

func (s *server) sent(typ byte) {
	switch typ {
	case 'Z':
		s.ready = true
		s.copyBoth = false
	case 'W':
		s.copyBoth = true
	}
}

func (s *server) admit(typ byte, body []byte) error {
	switch {
	case typ == startupType:
		return s.negotiate(body)
	case typ != 'z':
		return nil
	case !s.negotiated:
		return Violation("wrapper without negotiation")
	case !s.ready:
		return Violation("wrapper before the first ReadyForQuery")
	case s.copyBoth:
		return Violation("wrapper in COPY BOTH")
	}
	return nil
}

func (s *server) negotiate(startup []byte) error {
	const versionSize = 4
	offers := 0
	fields := strings.Split(string(startup[min(versionSize, len(startup)):]), "\x00")
	for ; len(fields) >= 2; fields = fields[2:] {
		if fields[0] == dataOption {
			offers++
			s.negotiated = fields[1] == "zstd"
		}
	}
	if offers > 1 {
		return Violation(dataOption + " given twice")
	}
	return nil
}

func (*server) checkLength(typ byte, length int) error {
	if length >= 1<<30 {
		return violationf("%q with length %d, above the server's buffer", typ, length)
	}
	return nil
}
