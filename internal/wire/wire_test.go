package wire

import (
	"bytes"
	"slices"
	"testing"
)

func TestSplitterGivesBackTheStream(t *testing.T) {
	var stream []byte
	for i, size := range []int{0, 1, WholeLimit, WholeLimit + 1, 0, 300} {
		stream = Append(stream, byte('a'+i), bytes.Repeat([]byte{byte(i)}, size))
	}
	for _, cut := range []int{0, 3, 299, 302, 320} {
		for _, size := range []int{1, 4, 5, 1000, len(stream)} {
			var s Splitter
			var got []byte
			for p := range slices.Chunk(stream[:len(stream)-cut], size) {
				put := func(piece Piece) error {
					if piece.Size <= WholeLimit && (!piece.First || !piece.Last) {
						t.Fatalf("a message of %d bytes came in pieces", piece.Size)
					}
					if piece.First {
						got = AppendHeader(got, piece.Type, piece.Size)
					}
					got = append(got, piece.Body...)
					return nil
				}
				for err := error(nil); len(p) > 0; {
					if p, err = s.Split(p, put); err != nil {
						t.Fatal(err)
					}
				}
			}
			if got = append(got, s.Drain()...); !bytes.Equal(got, stream[:len(stream)-cut]) {
				t.Errorf("wrong in pieces of %d, %d bytes short", size, cut)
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
