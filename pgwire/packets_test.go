package pgwire_test

import (
	"bytes"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/startup"
)

const (
	v30    = 3 << 16
	v32    = 3<<16 | 2
	v39999 = 3<<16 | 9999

	offerData    = "_pq_.compression"
	offerColumns = "_pq_.pgpress_columns"
	offerRepeats = "_pq_.pgpress_repeats"
)

var (
	sslRequest    = []byte(startup.Request(startup.SSLRequest))
	gssRequest    = []byte(startup.Request(startup.GSSEncRequest))
	cancelRequest = []byte("\x00\x00\x00\x10\x04\xd2\x16\x2epid!key!")
	acknowledged  = bytes.Join([][]byte{greeting[:9], msg('S', "pgpress.compression\x00data\x00"), ready}, nil)
	row           = msg('D', string(prose(0, 2000)))
)

func versionReply(version uint32, options ...string) []byte {
	encoded, _ := (&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: version, UnrecognizedOptions: options}).Encode(nil)
	return encoded
}
