package trace

import (
	"encoding/binary"
	"fmt"

	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/wire"
)

// A kind says how to print a message. The letters of a layout are explained at
// printer.field.
type kind struct {
	name, layout string
	length       maskWhen
}

type maskWhen int

const (
	never maskWhen = iota
	inRegress
	always
)

var kinds = map[wire.Direction]map[byte]kind{
	wire.FromServer: {
		'1': {name: "ParseComplete"},
		'2': {name: "BindComplete"},
		'3': {name: "CloseComplete"},
		'A': {name: "NotificationResponse", layout: "Iss"},
		'C': {name: "CommandComplete", layout: "s"},
		'D': {name: "DataRow", layout: "(v)"},
		'E': {"ErrorResponse", "[e]", inRegress},
		'G': {name: "CopyInResponse", layout: "c(h)"},
		'H': {name: "CopyOutResponse", layout: "c(h)"},
		'I': {name: "EmptyQueryResponse"},
		'K': {name: "BackendKeyData", layout: "I!"},
		'N': {"NoticeResponse", "[e]", inRegress},
		'S': {"ParameterStatus", "sS", inRegress},
		'T': {name: "RowDescription", layout: "(sIhIhih)"},
		'V': {name: "FunctionCallResponse", layout: "v"},
		'W': {name: "CopyBothResponse", layout: "c(h)"},
		'Z': {name: "ReadyForQuery", layout: "c"},
		'c': {name: "CopyDone"},
		'd': {name: "CopyData", layout: "B"},
		'n': {name: "NoData"},
		's': {name: "PortalSuspended"},
		't': {name: "ParameterDescription", layout: "(I)"},
		'v': {name: "NegotiateProtocolVersion", layout: "ii[s]"},
	},
	wire.FromClient: {
		'B': {name: "Bind", layout: "ss(h)(v)(h)"},
		'C': {name: "Close", layout: "cs"},
		'D': {name: "Describe", layout: "cs"},
		'E': {name: "Execute", layout: "si"},
		'F': {name: "FunctionCall", layout: "I(h)(v)h"},
		'H': {name: "Flush"},
		'P': {name: "Parse", layout: "ss(I)"},
		'Q': {name: "Query", layout: "s"},
		'S': {name: "Sync"},
		'X': {name: "Terminate"},
		'c': {name: "CopyDone"},
		'd': {name: "CopyData", layout: "B"},
		'f': {name: "CopyFail", layout: "s"},
		'p': {"PasswordMessage", "!", always}, // the length would give away a password's
	},
}

var authenticationNames = map[uint32]string{
	0: "Ok", 3: "CleartextPassword", 5: "MD5Password", 7: "GSS", 8: "GSSContinue", 9: "SSPI",
	10: "SASL", 11: "SASLContinue", 12: "SASLFinal",
}

func describe(direction wire.Direction, m message, listsTypes bool) kind {
	switch {
	case m.typ == wire.Wrapper && listsTypes:
		return kind{"CompressedMessages", "csX", inRegress}
	case m.typ == wire.Wrapper:
		return kind{"CompressedData", "X", inRegress}
	case m.typ == wire.Authentication && direction == wire.FromServer && m.size >= 4:
		k := kind{name: "Authentication" + authenticationNames[binary.BigEndian.Uint32(m.body)]}
		if m.size > 4 {
			k.layout = "!"
			k.length = inRegress
		}
		return k
	}
	if k, ok := kinds[direction][m.typ]; ok {
		return k
	}
	return kind{name: fmt.Sprintf("Unknown message: %02x", m.typ)}
}

func describeStartup(p startup.Packet) kind {
	switch p.Code() {
	case startup.CancelRequest:
		return kind{name: "CancelRequest", layout: "hhI!"}
	case startup.SSLRequest:
		return kind{name: "SSLRequest", layout: "hh"}
	case startup.GSSEncRequest:
		return kind{name: "GSSENCRequest", layout: "hh"}
	}
	return kind{"StartupMessage", "hh[sS]", inRegress}
}

// appendTo appends the part of a line that follows the direction.
func (k kind) appendTo(line []byte, m message, regress bool) []byte {
	if k.length == always || k.length == inRegress && regress {
		line = fmt.Appendf(line, "\tNN\t%s", k.name)
	} else {
		line = fmt.Appendf(line, "\t%d\t%s", m.size+4, k.name)
	}
	if k.layout == "" {
		return line
	}
	p := printer{line: append(line, '\t'), body: m.body, regress: regress}
	p.fields(k.layout)
	if m.size > len(m.body) && !p.maskedRest {
		return append(p.line, " ..."...)
	}
	return p.line
}
