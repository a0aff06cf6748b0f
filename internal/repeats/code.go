package repeats

import "strings"

// A symbol is a byte, or one of the instructions below.
type symbol uint16

const (
	symbolEnd    symbol = 256 + iota // the value is complete
	symbolNull                       // the field is NULL
	symbolPrefix                     // copy some bytes of the field above
	symbolSuffix                     // copy the rest of the field above, and end
	symbolRun                        // repeat the last byte
	symbolRaw                        // take some bytes as they are, and end
	symbolInt16                      // take an integer of 2 bytes, and end
	symbolInt32                      // of 4 bytes
	symbolInt64                      // of 8 bytes
	symbolEscape                     // take a symbol that has no code here
	symbolPacked                     // take some bytes that were compressed by themselves
	symbolCount

	escapedBits = 9 // a symbol's number, after symbolEscape
	maxCodeBits = 8
)

// A context says what came before a symbol. Each has its own prefix code.
type context uint8

const (
	atValue      context = iota // the start of a value or of a template's text
	atField                     // the start of a field with none above it
	atFieldBelow                // the start of a field with one above it
	afterDigit
	afterSeparator // one of - . : + after a digit
	inHex
	inUpperHex
	afterVowel
	afterSonorant // one of l n r
	afterConsonant
	afterCapital
	afterSpace
	afterQuote
	afterComma // or a colon
	afterPunctuation
	afterZero
	afterControl
	afterLead // the first byte of a UTF-8 sequence
	afterContinuation
	contextCount
)

// following returns the context after the byte b was coded in the context c.
func following(c context, b byte) context {
	among := func(set string) bool { return strings.IndexByte(set, b) >= 0 }
	switch {
	case c == afterDigit && among("abcdef"), c == inHex && among("0123456789abcdef-"):
		return inHex
	case c == afterDigit && among("ABCDEF"), c == inUpperHex && among("0123456789ABCDEF"):
		return inUpperHex
	case c == afterDigit && among("-.:+"):
		return afterSeparator
	case among("0123456789"):
		return afterDigit
	case among("aeiou"):
		return afterVowel
	case among("lnr"):
		return afterSonorant
	case 'a' <= b && b <= 'z':
		return afterConsonant
	case 'A' <= b && b <= 'Z':
		return afterCapital
	case among(" \t\n\r"):
		return afterSpace
	case among(`"'`):
		return afterQuote
	case among(",:"):
		return afterComma
	case b == 0:
		return afterZero
	case b < ' ':
		return afterControl
	case b < 0x80:
		return afterPunctuation
	case b < 0xc0:
		return afterContinuation
	}
	return afterLead
}

// A codeword is how a symbol is written in some context.
type codeword struct {
	bits  uint16 // the code, and after an escape the symbol's number
	width uint8
	next  context
}

// A meaning is what the next maxCodeBits bits begin with in some context.
type meaning struct {
	symbol symbol
	width  uint8
	next   context
}

var (
	codewords [contextCount][symbolCount]codeword
	meanings  [contextCount][1 << maxCodeBits]meaning
)

func init() {
	for c := range contextCount {
		buildCode(c)
	}
}

// buildCode counts codes upwards, in the order of codeLengths.
func buildCode(c context) {
	words := &codewords[c]
	first := 0 // the first index of meanings that begins with the next code
	for width, symbols := range codeLengths[c] {
		for _, s := range symbols {
			count := 1 << (maxCodeBits - width)
			words[s] = codeword{bits: uint16(first / count), width: uint8(width)}
			for i := range count {
				meanings[c][first+i] = meaning{symbol(s), uint8(width), following(c, byte(s))}
			}
			first += count
		}
	}
	escape := words[symbolEscape]
	for s := range symbolCount {
		if words[s].width == 0 {
			words[s] = codeword{bits: escape.bits<<escapedBits | uint16(s), width: escape.width + escapedBits}
		}
		words[s].next = following(c, byte(s))
	}
}
