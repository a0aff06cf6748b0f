package negotiate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/value"
)

// ErrDeclined is matched by the error for a required method that the
// connection cannot have.
var ErrDeclined = errors.New("compression is required but unavailable")

// A Mode is how much a client wants compression.
type Mode uint8

const (
	// Prefer offers compression, and does without if the server declines.
	Prefer Mode = iota
	// Require fails if the server declines.
	Require
	// Off offers nothing.
	Off
)

// An Offer is what a client asks for. The zero Offer prefers zstd in CompressedData.
type Offer struct {
	Mode Mode
	// Method is zstd if its algorithm is not given.
	Method compress.Method
	// Format, if not given, is CompressedData for zstd at any level. For lz4, gzip
	// and long it is CompressedMessages with a frame for each transaction, so that
	// no history outlives a transaction unless that format is named.
	Format Format
	// Extensions are never required. See [Offer.WithDefaultExtensions] for those
	// that need not be named.
	Extensions
	// Adaptive asks both ends to compress only as hard as the link's speed repays.
	// It saves time, not bytes, and is never required.
	Adaptive bool

	turnedOff Extensions // by a keyword
}

// keywords are the connection-string keywords, in the order that they apply.
var keywords = []struct {
	name string
	set  func(*Offer, string) error
}{
	{"compression", (*Offer).setMode},
	{"compression_level", (*Offer).setLevel},
	{"compression_format", (*Offer).setFormat},
	{"compression_columns", (*Offer).setColumns},
	{"compression_repeats", (*Offer).setRepeats},
	{"compression_scope", (*Offer).setScope},
	{"compression_adaptive", (*Offer).setAdaptive},
}

// With returns the Offer as changed by the connection-string keywords among
// the parameters, and takes those out of the map:
//
//	compression           off; prefer or on; or a METHOD[:DETAIL], which is required
//	compression_level     the method's level
//	compression_format    data or messages
//	compression_columns   on or off
//	compression_repeats   on or off
//	compression_scope     rows or all
//	compression_adaptive  on or off
//
// An empty value changes nothing. It is an error if the result cannot be offered.
func (o Offer) With(parameters map[string]string) (Offer, error) {
	for _, keyword := range keywords {
		if text := value.Unquote(parameters[keyword.name]); text != "" {
			if err := keyword.set(&o, text); err != nil {
				return Offer{}, fmt.Errorf("invalid %s: %w", keyword.name, err)
			}
		}
		delete(parameters, keyword.name)
	}
	return o, o.validate()
}

func (o *Offer) setMode(text string) error {
	on, err := value.Bool(text)
	if on || strings.EqualFold(text, "prefer") {
		o.Mode = Prefer
		o.Method = plainZstd
		return nil
	}
	var method compress.Method
	if err != nil {
		method, err = compress.ParseMethod(text)
	}
	if err != nil {
		return fmt.Errorf("%q is not off, prefer or a method: %w", text, err)
	}
	o.Mode = Require
	o.Method = method
	if method.Algorithm == compress.None {
		o.Mode = Off
	}
	return nil
}

func (o *Offer) setLevel(text string) (err error) {
	o.Method.Level, err = value.Int(text)
	if err != nil {
		return err
	}
	// A default level must come out as it does from METHOD:LEVEL. A bad one is for validate.
	if parsed, err := compress.ParseMethod(o.method().String()); err == nil {
		o.Method.Level = parsed.Level
	}
	return nil
}

func (o *Offer) setFormat(text string) (err error) {
	o.Format, err = parseFormat(text)
	return err
}

func (o *Offer) setAdaptive(text string) (err error) {
	o.Adaptive, err = value.Bool(text)
	return err
}

func (o Offer) validate() error {
	if o.Mode == Off {
		return nil
	}
	if err := o.method().Validate(); err != nil {
		return err
	}
	if o.Format > CompressedMessages {
		return fmt.Errorf("unknown %s", o.Format)
	}
	if o.Extensions != (Extensions{}) && o.format() != CompressedData {
		return errors.New("columns, repeats and scope all need the CompressedData format")
	}
	return receivable(Terms{Format: o.format()}, compress.Algorithms())(o.method())
}

var plainZstd = compress.Method{Algorithm: compress.Zstd}

func (o Offer) method() compress.Method {
	m := o.Method
	m.Algorithm = cmp.Or(m.Algorithm, compress.Zstd)
	return m
}

// format is the one place that chooses a format for an offer. The level has no say.
func (o Offer) format() Format {
	switch m := o.method(); {
	case o.Mode == Off:
		return NoFormat
	case o.Format != NoFormat:
		return o.Format
	case m.Algorithm == compress.Zstd && !m.Long:
		return CompressedData
	}
	return CompressedMessages
}

// Parameters returns what to add to the startup packet. A value for "options"
// goes in front of any that the packet has.
func (o Offer) Parameters() map[string]string {
	parameters := map[string]string{}
	switch o.format() {
	case NoFormat:
		return nil
	case CompressedData:
		parameters[optionData] = "zstd"
	case CompressedMessages:
		parameters[optionMessages] = algorithmNames()
	}
	for _, x := range o.list() {
		parameters[x.option()] = x.version
	}
	if o.Adaptive {
		parameters[optionAdaptive] = "1"
	}
	method := o.method()
	if method == plainZstd && o.format() == CompressedData {
		return parameters // The format's option says it all.
	}
	framed := o.Format == NoFormat && o.format() == CompressedMessages
	if o.Mode == Require {
		// Settings, which the C server of CompressedMessages understands too.
		parameters["options"] = "-c" + settingMethod + "=" + method.String()
		if framed {
			parameters["options"] += " -c" + settingTransactionFrame + "=on"
		}
	} else {
		parameters[optionPrefer] = method.String()
		if framed {
			parameters[optionTransactionFrame] = "1"
		}
	}
	return parameters
}

func algorithmNames() string {
	var names []string
	for _, a := range compress.Algorithms() {
		names = append(names, a.String())
	}
	return strings.Join(names, ",")
}

// Outcome returns the terms that hold once the server has declined some
// options in NegotiateProtocolVersion, and has sent an acknowledgement or not.
// Silence counts as acceptance, since that is how the C servers accept, but
// leaves confirmed false. A server that declines only pgpress's other options has
// confirmed the format. The error matches [ErrDeclined], if the Offer requires a format
// that was declined.
func (o Offer) Outcome(declined []string, acknowledgement string) (terms Terms, confirmed bool, err error) {
	terms = Terms{Format: o.format()}
	switch {
	case terms.Format == NoFormat:
		return Terms{Reason: "compression is off on the client"}, false, nil
	case !slices.Contains(declined, terms.options()[0]):
		items := value.List(acknowledgement)
		terms.Extensions = o.acknowledged(items)
		confirmed = slices.Contains(items, terms.Format.String()) || slices.ContainsFunc(declined, startup.IsOurOption)
		return terms, confirmed, nil
	}
	reason := fmt.Sprintf("the server declined %s for %s: it lacks that format or has turned it off", terms.options()[0], o.method())
	if o.Mode == Require {
		err = fmt.Errorf("%w: %s (compression=prefer would connect without it)", ErrDeclined, reason)
	}
	return Terms{Reason: reason}, false, err
}
