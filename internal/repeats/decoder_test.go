package repeats

import (
	"errors"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/pool"
)

func startRow(w *bitWriter, fields int) {
	w.write(opRow, opBits)
	w.writeNumber(fields)
}

func startTemplate(w *bitWriter) {
	w.write(opTemplate, opBits)
	w.writeFlag(true)
	w.write('Q', 8)
}

func writePiece(w *bitWriter, size int, hole holeKind) {
	w.writeValue(atValue, make([]byte, size), nil)
	w.write(uint64(hole), holeKindBits)
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	const limit = 100_000
	for want, write := range map[string]func(*bitWriter){
		"slot 0 holds no template": func(w *bitWriter) { w.write(opPredicted, opBits) },
		"slot 1 holds no template": func(w *bitWriter) { w.write(0b11_0_1, 4) },
		"follow the last message":  func(w *bitWriter) { w.write(1, 16) },
		"ends inside a message":    func(w *bitWriter) { startRow(w, 9) },
		"a number has more than":   func(w *bitWriter) { w.write(opRow<<20, 22) },
		"the symbol 260 stands after 0 bytes": func(w *bitWriter) {
			startRow(w, 1)
			w.writeSymbol(atField, symbolRun)
		},
		"the symbol 257 stands after 1 bytes": func(w *bitWriter) {
			startRow(w, 1)
			w.writeSymbol(w.writeText(atField, []byte("a")), symbolNull)
		},
		"the symbol 511": func(w *bitWriter) {
			startRow(w, 1)
			w.writeSymbol(atField, symbolEscape)
			w.write(511, escapedBits)
		},
		"longer than the field above": func(w *bitWriter) {
			startRow(w, 1)
			w.writeSymbol(atField, symbolPrefix)
			w.writeNumber(0)
		},
		"a NULL is outside": func(w *bitWriter) {
			startTemplate(w)
			w.writeSymbol(atValue, symbolNull)
		},
		"unknown kind 3": func(w *bitWriter) {
			startTemplate(w)
			writePiece(w, 1, 3)
		},
		"more than 128 holes": func(w *bitWriter) {
			startTemplate(w)
			for range maxHoles + 1 {
				writePiece(w, 0, valueHole)
			}
		},
		"a template is above the limit": func(w *bitWriter) {
			startTemplate(w)
			writePiece(w, MaxTemplate-typeSize-pieceHeaderSize+1, noHole)
		},
		"a message is above the limit": func(w *bitWriter) {
			startRow(w, 1)
			w.writeValue(atField, make([]byte, MaxBody-countSize-lengthSize+1), nil)
		},
		"yields more than the limit": func(w *bitWriter) {
			startTemplate(w)
			writePiece(w, 10_000, noHole)
			for range 1000 {
				w.write(opPredicted, opBits)
			}
		},
	} {
		var w bitWriter
		write(&w)
		var out pool.Buffer
		err := new(Decoder).Decode(&out, w.finish(), limit)
		if !errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if len(out.B) > limit+MaxBody {
			t.Errorf("%s: %d bytes were put out", want, len(out.B))
		}
	}
}
