package wire

import (
	"bytes"
	"slices"
	"testing"
)

func TestAScannerFollowsAStreamThatIsCutAnywhere(t *testing.T) {
	var stream []byte
	ends := map[int]byte{}
	for i, size := range []int{0, 1, 40, 0, 300} {
		stream = Append(stream, byte('a'+i), bytes.Repeat([]byte{byte(i)}, size))
		ends[len(stream)] = byte('a' + i)
	}
	for size := 1; size <= len(stream); size++ {
		var s Scanner
		at := 0
		for p := range slices.Chunk(stream, size) {
			if err := s.Skip(p); err != nil {
				t.Fatal(err)
			}
			at += len(p)
			typ, isEnd := ends[at]
			if s.AtBoundary() != isEnd || isEnd && s.Last() != typ {
				t.Fatalf("in pieces of %d, at byte %d: boundary %t after %q", size, at, s.AtBoundary(), s.Last())
			}
		}
	}
}

func TestInvalidLengths(t *testing.T) {
	for _, header := range []string{"D\x00\x00\x00\x00", "D\x00\x00\x00\x03", "D\x7f\xff\xff\xff", "D\xff\xff\xff\xff"} {
		p := []byte(header + "rest")
		_, _, err := new(Scanner).Next(p)
		_, _, _, ok := Cut(p)
		if n, _ := Span(p, AllBut()); err == nil || ok || n != 0 {
			t.Errorf("%q: Next gives %v, Cut %v, Span %d", header, err, ok, n)
		}
	}
}
