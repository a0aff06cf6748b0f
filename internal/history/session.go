package history

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pgpress/pgpress/internal/replication"
	"github.com/pgpress/pgpress/internal/sql"
	"github.com/pgpress/pgpress/internal/wire"
)

// A Copy is what is known of the latest COPY, or of what else fills CopyData messages.
type Copy struct {
	Content Content
	// Columns is the count that the server announced, or 0.
	Columns int
	// Statement is the latest COPY, BASE_BACKUP or START_REPLICATION that was seen, which may be an earlier one's.
	Statement string
}

// A Content is what CopyData messages hold.
type Content uint8

// The contents.
const (
	Table   Content = iota
	Files           // of a base backup
	WAL             // of physical replication
	Changes         // of logical replication
	Reports         // from a standby or a subscriber, or a server's keepalives before its first data
)

// A session follows both directions for what tells a sender how to find values. Both of
// a connection's goroutines call it.
type session struct {
	copy atomic.Pointer[Copy]
	// Whether the server has reported its settings, and they are those by which package sql reads.
	hasStandardStrings, hasSafeEncoding atomic.Bool
}

var noCopy = new(Copy)

// Copy returns what is known of the CopyData that this end sends.
func (h *History) Copy() *Copy { return h.session.copy.Load() }

// HasUsualDialect reports whether the server is known to find the end of a string as it does by default.
func (h *History) HasUsualDialect() bool {
	return h.session.hasStandardStrings.Load() && h.session.hasSafeEncoding.Load()
}

func (s *session) follow(from wire.Direction, message wire.Piece) {
	if from == wire.FromClient {
		s.followRequest(message)
		return
	}
	switch message.Type {
	case wire.CopyData:
		if c := s.copy.Load(); c.Content == Reports && replication.HasPayload(message.Body) {
			s.beginStream(*c, message.Body)
		}
	case wire.CopyBothResponse:
		s.copy.Store(&Copy{Content: Reports, Statement: s.copy.Load().Statement})
	case wire.CopyInResponse, wire.CopyOutResponse:
		c := Copy{Statement: s.copy.Load().Statement}
		if len(message.Body) >= 3 {
			c.Columns = int(binary.BigEndian.Uint16(message.Body[1:]))
		}
		if c.Columns == 0 && strings.HasPrefix(c.Statement, "BASE_BACKUP") {
			c.Content = Files
		}
		s.copy.Store(&c)
	case wire.ParameterStatus:
		s.followParameter(message.Body)
	}
}

func (s *session) beginStream(c Copy, first []byte) {
	isLogical := replication.LooksLogical(first)
	if strings.HasPrefix(c.Statement, startReplication) {
		isLogical = strings.Contains(c.Statement, "LOGICAL")
	}
	c.Content = WAL
	if isLogical {
		c.Content = Changes
	}
	s.copy.Store(&c)
}

const startReplication = "START_REPLICATION"

func (s *session) followRequest(request wire.Piece) {
	const maxStatement = 16 << 10
	text := request.Body
	switch request.Type {
	case wire.Parse:
		_, text, _ = bytes.Cut(text, []byte{0})
	case wire.Query:
	default:
		return
	}
	text = bytes.TrimLeft(text, " \t\r\n")
	content := Table
	switch {
	case len(text) > maxStatement:
		return
	case bytes.HasPrefix(text, []byte(startReplication)):
		content = Reports // A standby may send its first before it has seen CopyBothResponse.
	case !bytes.HasPrefix(text, []byte("BASE_BACKUP")) && !sql.IsKeyword(text[:min(len(text), len("copy"))], "copy"):
		return
	}
	text, _, _ = bytes.Cut(text, []byte{0})
	s.copy.Store(&Copy{Content: content, Statement: string(text)})
}

// unsafeEncodings may have a backslash as the second byte of a character.
var unsafeEncodings = []string{"SJIS", "SHIFT_JIS_2004", "BIG5", "GBK", "UHC", "GB18030", "JOHAB"}

func (s *session) followParameter(body []byte) {
	name, value, _ := bytes.Cut(bytes.TrimSuffix(body, []byte{0}), []byte{0})
	switch string(name) {
	case "standard_conforming_strings":
		s.hasStandardStrings.Store(string(value) == "on")
	case "client_encoding":
		s.hasSafeEncoding.Store(len(value) > 0 && !slices.Contains(unsafeEncodings, string(value)))
	}
}
