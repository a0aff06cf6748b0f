// Package negotiate decides, from a startup packet, whether and how a
// connection is compressed. It does no I/O.
//
// A client describes its wish in an [Offer]. A server hands the startup packet
// and its settings to [Server], and gets an [Agreement]. The wrappers in
// package pgwire do both by themselves.
package negotiate

import (
	"fmt"
	"strings"

	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/value"
)

// A Format is a way to wrap compressed bytes in protocol messages.
type Format uint8

const (
	// NoFormat is the Format of a connection that is not compressed. In an
	// Offer it leaves the choice to the method.
	NoFormat Format = iota
	// CompressedData wraps rows and COPY data, both ways, with zstd.
	CompressedData
	// CompressedMessages wraps most of what a server sends, with any algorithm.
	CompressedMessages
)

var formatNames = [...]string{"none", "data", "messages"}

// String returns "none", "data" or "messages".
func (f Format) String() string {
	if int(f) < len(formatNames) {
		return formatNames[f]
	}
	return fmt.Sprintf("format %d", uint8(f))
}

func parseFormat(s string) (Format, error) {
	for _, f := range []Format{CompressedData, CompressedMessages} {
		if strings.EqualFold(value.Unquote(s), f.String()) {
			return f, nil
		}
	}
	return NoFormat, fmt.Errorf("unknown format %q (use data or messages)", s)
}

// AcknowledgementName names the ParameterStatus in which a pgpress server says
// what it accepted. The C servers accept in silence.
const AcknowledgementName = "pgpress.compression"

// The startup options.
const (
	optionData     = startup.OptionData
	optionMessages = startup.OptionMessages
	optionPrefix   = startup.OptionPrefix
	// optionPrefer carries the method that a client would like. The setting
	// cannot, because a stock server answers an unknown setting with FATAL.
	optionPrefer = optionPrefix + "prefer"
	// These stand for pgpress.adaptive and settingTransactionFrame, for the same reason.
	optionAdaptive         = optionPrefix + "adaptive"
	optionTransactionFrame = optionPrefix + "transaction_frame"

	settingMethod           = "protocol_backend_compression"
	settingTransactionFrame = settingMethod + "_transaction_frame"
)

// Terms are what the two ends of a connection have agreed on.
type Terms struct {
	Format Format
	Extensions
	// Reason says why, when Format is NoFormat.
	Reason string
}

// Acknowledgement returns the value for the [AcknowledgementName] parameter.
func (t Terms) Acknowledgement() string {
	return strings.Join(append([]string{t.Format.String()}, t.Names()...), ",")
}

// options lists the startup options that stand for the terms, the format's first.
func (t Terms) options() []string {
	var options []string
	switch t.Format {
	case CompressedData:
		options = append(options, optionData)
	case CompressedMessages:
		options = append(options, optionMessages)
	}
	for _, x := range t.list() {
		options = append(options, x.option())
	}
	return options
}
