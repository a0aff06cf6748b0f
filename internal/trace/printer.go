package trace

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A printer consumes a message's body and adds its fields to a line. It stops
// where the body does, so a malformed message prints as far as it makes sense.
type printer struct {
	line, body []byte
	regress    bool
	maskedRest bool
}

// fields prints a layout. "(...)" is a 16-bit count and that many groups;
// "[...]" repeats to the end of the body.
func (p *printer) fields(layout string) {
	for layout != "" && len(p.body) > 0 {
		switch letter := layout[0]; letter {
		case '(':
			group, rest, _ := strings.Cut(layout[1:], ")")
			for n := uint16(p.integer(2, false)); n > 0; n-- {
				p.fields(group)
			}
			layout = rest
		case '[':
			for len(p.body) > 0 {
				p.fields(layout[1 : len(layout)-1])
			}
		default:
			p.field(letter)
			layout = layout[1:]
		}
	}
}

// field prints one field. A capital letter is masked in regress mode.
func (p *printer) field(letter byte) {
	masked := p.regress && unicode.IsUpper(rune(letter)) || letter == '!'
	switch letter {
	case 'c': // a byte
		p.quote("", p.take(1))
	case 'h': // a 16-bit integer
		p.integer(2, false)
	case 'i', 'I': // a 32-bit integer
		p.integer(4, masked)
	case 's', 'S': // a string
		p.text(masked)
	case 'v': // a length and a value
		if n := p.integer(4, false); n >= 0 {
			p.quote("'", p.take(n))
		}
	case 'e': // a field of an error, of which the place in the source varies
		code := p.body[0]
		p.field('c')
		if code != 0 {
			p.text(p.regress && strings.IndexByte("FLR", code) >= 0)
		}
	default: // the rest: B as text, X in hexadecimal, ! never
		p.rest(letter == 'X', masked)
	}
}

func (p *printer) take(n int) []byte {
	taken := p.body[:min(n, len(p.body))]
	p.body = p.body[len(taken):]
	return taken
}

func (p *printer) integer(size int, masked bool) int {
	var n int32
	for _, b := range p.take(size) {
		n = n<<8 | int32(b)
	}
	if size == 2 {
		n = int32(int16(n))
	}
	if masked {
		p.line = append(p.line, " NNNN"...)
	} else {
		p.line = fmt.Appendf(p.line, " %d", n)
	}
	return int(n)
}

func (p *printer) text(masked bool) {
	text, rest, _ := bytes.Cut(p.body, []byte{0})
	p.body = rest
	if masked {
		text = []byte("SSSS")
	}
	p.quote(`"`, text)
}

func (p *printer) rest(hex, masked bool) {
	rest := p.take(len(p.body))
	switch {
	case masked:
		p.line = append(p.line, " 'BBBB'"...)
		p.maskedRest = true
	case hex:
		p.line = append(p.line, " '"...)
		for _, b := range rest {
			p.line = fmt.Appendf(p.line, `\x%02x`, b)
		}
		p.line = append(p.line, '\'')
	default:
		p.quote("'", rest)
	}
}

// quote escapes what is not printable, so that a peer's text cannot forge a
// line or drive a terminal.
func (p *printer) quote(mark string, text []byte) {
	p.line = append(append(p.line, ' '), mark...)
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError || !unicode.IsPrint(r) {
			p.line = fmt.Appendf(p.line, `\x%02x`, text[0])
			size = 1
		} else {
			p.line = append(p.line, text[:size]...)
		}
		text = text[size:]
	}
	p.line = append(p.line, mark...)
}
