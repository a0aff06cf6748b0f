// Package compress holds the streaming codecs behind pgpress, and the
// METHOD[:DETAIL] syntax that selects one. It knows no PostgreSQL message.
//
// Most programs need only [Algorithm] and [Method], to fill in settings.
// [Encoder] and [Decoder] are for those that frame wrappers themselves. Neither
// does I/O or starts a goroutine, and both hold their memory only while a frame
// is open.
package compress

import (
	"fmt"
	"strings"
)

// An Algorithm is a codec. Its value is its id in CompressedMessages.
type Algorithm uint8

// None is the absence of compression.
const None Algorithm = 0

// A codec is all that this package must know of an algorithm. Each one
// registers itself from its own file.
type codec struct {
	name                             string
	minLevel, maxLevel, defaultLevel int
	takesLong                        bool
	// tune maps a method onto the few configurations that the library has.
	tune func(m Method, maxWindow int) tuning
	// memory estimates what an encoder holds.
	memory     func(tuning) int
	newEncoder func(tuning) (frameEncoder, error)
	newDecoder func() frameDecoder
}

var codecs = map[Algorithm]*codec{None: {name: "none"}}

// Algorithms lists the algorithms that are built in, best first.
func Algorithms() []Algorithm {
	var all []Algorithm
	for a := Algorithm(255); a != None; a-- {
		if codecs[a] != nil {
			all = append(all, a)
		}
	}
	return all
}

// ParseAlgorithm finds an algorithm, or [None], by name in any letter case.
func ParseAlgorithm(name string) (Algorithm, error) {
	for a, c := range codecs {
		if strings.EqualFold(strings.TrimSpace(name), c.name) {
			return a, nil
		}
	}
	var known strings.Builder
	for _, a := range Algorithms() {
		known.WriteString(a.String() + ", ")
	}
	return None, fmt.Errorf("unknown compression algorithm %q (use one of %snone)", name, &known)
}

// String returns the algorithm's name.
func (a Algorithm) String() string {
	if c := codecs[a]; c != nil {
		return c.name
	}
	return fmt.Sprintf("algorithm %d", uint8(a))
}

func (a Algorithm) codec() (*codec, error) {
	if c := codecs[a]; c != nil && a != None {
		return c, nil
	}
	return nil, fmt.Errorf("unknown compression algorithm id %d", uint8(a))
}
