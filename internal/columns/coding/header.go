package coding

import "fmt"

// A header is where a coding's parameters go to or come from, so that one method
// of each coding serves the writer and the reader.
type header interface {
	boolean(b *bool)
	count(name string, n *int, limit int)
	// text is at most maxParameterText bytes.
	text(s *string)
}

const maxParameterText = 255

type headerWriter struct{ w *Writer }

func (h headerWriter) boolean(b *bool)               { h.w.Bool(*b) }
func (h headerWriter) count(_ string, n *int, _ int) { h.w.Count(*n) }
func (h headerWriter) text(s *string)                { h.w.WriteText([]byte(*s)) }

type headerReader struct{ r *Reader }

func (h headerReader) boolean(b *bool)                      { *b = h.r.Bool() }
func (h headerReader) count(name string, n *int, limit int) { *n = h.r.Count(name, limit) }
func (h headerReader) text(s *string)                       { *s = string(h.r.ReadText(maxParameterText)) }

// A description is a header for comparing codings.
type description []byte

func (d *description) boolean(b *bool)               { *d = fmt.Append(*d, " ", *b) }
func (d *description) count(_ string, n *int, _ int) { *d = fmt.Append(*d, " ", *n) }
func (d *description) text(s *string)                { *d = fmt.Appendf(*d, " %q", *s) }

func describe(c coding) string {
	var d description
	c.parameters(&d)
	return string(d)
}
