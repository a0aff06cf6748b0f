package pgwire

import (
	"cmp"
	"crypto/tls"
	"io"
	"time"

	"go.uber.org/zap"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/negotiate"
)

// A Config configures [Server], [NewListener], [Upgrade] and [Accept]. It must not be modified
// once it is in use. A nil Config has [guc.Default] settings.
type Config struct {
	// Settings say what clients may have. The zero Settings forbid compression.
	Settings guc.Settings
	// GetSettingsForClient, if not nil, gives each connection its settings in
	// place of Settings. It is called with the startup parameters, after TLS and
	// before authentication, so the user's name is only a claim. It may keep conn,
	// and ask it for its address and TLS state, but must not read, write or close it.
	// A compression setting that it takes out of the parameters is not applied.
	//
	// The client gets an error as FATAL: a [*guc.Error] as it is, and the text of
	// any other with SQLSTATE 28000.
	GetSettingsForClient func(conn *Conn, parameters map[string]string) (guc.Settings, error)

	// TLS makes the Conn answer SSLRequest and direct TLS itself, so that it can
	// compress before encrypting; the server inside sees a plain connection. If
	// TLS is nil and that server starts TLS, nothing can be compressed: a server
	// that keeps its own TLS calls [Upgrade].
	TLS *tls.Config
	// RequireTLS refuses a startup in the clear. Cancel requests are exempt.
	RequireTLS bool

	// Linger is how long rows wait for more output before they are sent. Zero
	// means 1 ms. If it is negative every Write is sent at once, which suits a
	// server that buffers its own writes.
	Linger time.Duration
	// StartupTimeout is the time from the first Read to the first ReadyForQuery,
	// after which the connection is closed. Negative means no limit. Zero means a
	// minute, from which [Server] exempts a client once it has offered no compression.
	StartupTimeout time.Duration
	// MaxMessageSize is the largest body of a message that arrives compressed.
	// Zero means 1 GiB, as in PostgreSQL. The queries and other short messages that
	// only repeats compress are exempt.
	MaxMessageSize int
	// Budget bounds the memory of all connections that share it. Nil is no bound.
	Budget *Budget

	// Totals, if not nil, counts the connections and hears of their end.
	Totals *Totals
	// Logger hears why a connection was refused or cannot be compressed. It is
	// never given a row, a query or a password. If it is nil, one thing goes to the
	// standard logger, once: that the server's own TLS prevents compression.
	Logger *zap.Logger
	// Trace prints each message. The zero Trace is off.
	Trace Trace
}

func (c *Config) withDefaults() *Config {
	full := Config{Settings: guc.Default()}
	if c != nil {
		full = *c
	}
	full.Linger = cmp.Or(full.Linger, time.Millisecond)
	full.Logger = cmp.Or(full.Logger, silent)
	return &full
}

var silent = zap.NewNop()

// A ClientConfig configures [Client] and [Dialer]. It must not be modified once
// it is in use. A nil ClientConfig is the zero one.
type ClientConfig struct {
	// Offer is what to ask for. If it is zero, the PGCOMPRESSION environment
	// variable gives the mode, and failing that zstd is preferred. The keywords
	// of [negotiate.Offer.With] in a connection string override both.
	Offer negotiate.Offer

	// MaxWindow is the most history, in bytes, that a CompressedMessages server
	// may make the client keep. Zero means 8 MiB, or 128 MiB if the client asks
	// for long or a level above 19.
	MaxWindow int
	// MaxMessageSize is the largest body of a message that arrives compressed.
	// Zero means 1 GiB, as in PostgreSQL. The queries and other short messages that
	// only repeats compress are exempt.
	MaxMessageSize int
	// Budget bounds the memory of all connections that share it. Nil is no bound.
	Budget *Budget

	// MergeCopyData joins the short CopyData messages of one Write while COPY
	// FROM is compressed. A program that sends a message for each row gains
	// nothing otherwise. The server gets the same data, cut at other places.
	// With an extension there is no need, and it does nothing.
	MergeCopyData bool

	// Totals, if not nil, counts the connections and hears of their end.
	Totals *Totals
	// Trace prints each message. The zero Trace is off.
	Trace Trace
}

// A Trace prints a line for each message, in the style of libpq's PQtrace. The
// direction is B* or F* for one inside a wrapper. Lines hold rows and queries;
// authentication data and cancel keys are always masked.
type Trace struct {
	// Writer gets each line in one Write, never two at once. Nil turns tracing off.
	Writer io.Writer
	// Regress omits the time and masks what differs from run to run.
	Regress bool
}
