// Package guc holds the settings that govern compression, under the names that
// the PostgreSQL proposals give them.
//
// [Settings] is a server's configuration. A [Session] is one connection's view
// of it. A server hands each statement to [Session.Exec], or calls SET, SHOW and
// RESET from its own parser. Values parse as in PostgreSQL, and every error is an
// [*Error].
package guc

import (
	"cmp"
	"slices"

	"github.com/pgpress/pgpress/compress"
)

const (
	defaultMaxLevel  = 9
	defaultMaxWindow = 8 << 20
)

// Settings is a server's configuration. The zero Settings forbids all
// compression; start from [Default]. Each comment gives the setting's name.
type Settings struct {
	// Compression is the method for what the server sends. In CompressedData a
	// connection starts with zstd whatever it says, and takes only its level.
	// protocol_backend_compression.
	Compression compress.Method

	// Threshold is how many bytes of messages, headers included, may go plain
	// before compression starts. The count restarts at each flush and each
	// message that is never compressed. Repeats pay at any size, so with them only
	// a threshold above the default counts. protocol_backend_compression_threshold.
	Threshold int

	// NumberMessages, if not zero, is the most messages in a wrapper.
	// protocol_backend_compression_number_messages.
	NumberMessages int

	// TransactionFrame ends the frame with each transaction, so that a pooler
	// can hand the connection to another client.
	// protocol_backend_compression_transaction_frame.
	TransactionFrame bool

	// Adaptive lets the sender follow what holds a transfer up: it sends plain or
	// cheaply while the socket takes all that it is given, and compresses harder
	// while it waits for the socket. pgpress.adaptive.
	Adaptive bool

	// The rest are the server's alone: a client can read them but not set them.

	// AllowedAlgorithms lists what either format may use.
	// protocol_backend_compression_allowed_algorithms.
	AllowedAlgorithms []compress.Algorithm

	// AllowCompressedData permits the CompressedData format.
	// protocol_compression, whose values are zstd and off.
	AllowCompressedData bool

	// MaxLevel is the highest level that a client may ask for. Zero means 9.
	// pgpress.max_level.
	MaxLevel int

	// MaxWindow is the most history, in bytes, that long and the high levels
	// may use. Zero means 8 MiB. pgpress.max_window.
	MaxWindow int

	// AllowColumns permits the columns extension. pgpress.allow_columns.
	AllowColumns bool

	// AllowRepeats permits the repeats extension. pgpress.allow_repeats.
	AllowRepeats bool

	// AllowScopeAll permits the extension that compresses the whole connection.
	// pgpress.allow_scope_all.
	AllowScopeAll bool
}

// Default returns settings that permit compression. Still only a client that
// asks for it gets it.
func Default() Settings {
	return Settings{
		Threshold:           100,
		AllowedAlgorithms:   compress.Algorithms(),
		AllowCompressedData: true,
		MaxLevel:            defaultMaxLevel,
		MaxWindow:           defaultMaxWindow,
		AllowColumns:        true,
		AllowRepeats:        true,
	}
}

// Set changes a setting by name, as a configuration file or a -c flag does.
// After an error nothing has changed.
func (s *Settings) Set(name, value string) error {
	p, err := lookUp(name)
	if err != nil {
		return err
	}
	return p.assign(s, value)
}

// Validate reports the first field that Set would have refused.
func (s *Settings) Validate() error {
	var scratch Settings
	for _, p := range parameters {
		if err := p.assign(&scratch, p.format(s)); err != nil {
			return err
		}
	}
	return nil
}

// withLimits returns s with its defaults spelt out, sharing no memory with it.
func (s *Settings) withLimits() Settings {
	own := *s
	own.AllowedAlgorithms = slices.Clone(s.AllowedAlgorithms)
	own.MaxLevel = cmp.Or(s.MaxLevel, defaultMaxLevel)
	own.MaxWindow = cmp.Or(s.MaxWindow, defaultMaxWindow)
	return own
}
