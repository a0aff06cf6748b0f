package repeats

import (
	"errors"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/pool"
)

func startRow(w *valueWriter, fields int) {
	w.writeOp(opRow)
	w.writeNumber(fields)
}

func startTemplate(w *valueWriter) {
	w.writeOp(opNew)
	w.write('Q', 8)
}

func writePiece(w *valueWriter, size int, hole holeKind) {
	w.writeValue(atValue, make([]byte, size), nil)
	w.write(uint64(hole), holeKindBits)
}

func oneHole(w *valueWriter, hole holeKind) {
	startTemplate(w)
	writePiece(w, 0, hole)
	writePiece(w, 0, noHole)
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	const limit = 100_000
	for want, write := range map[string]func(*valueWriter){
		"slot 0 holds no template": func(w *valueWriter) { w.writeOp(opPredicted) },
		"slot 1 holds no template": func(w *valueWriter) { w.write(0b001_1, 4) },
		"follow the last message":  func(w *valueWriter) { w.write(1, 16) },
		"ends inside a message":    func(w *valueWriter) { startRow(w, 9) },
		"a number has more than":   func(w *valueWriter) { w.write(1<<30, 32) },
		"the symbol 260 stands after 0 bytes": func(w *valueWriter) {
			startRow(w, 1)
			w.writeSymbol(atField, symbolRun)
		},
		"the symbol 257 stands after 1 bytes": func(w *valueWriter) {
			startRow(w, 1)
			w.writeSymbol(w.writeText(atField, []byte("a")), symbolNull)
		},
		"the symbol 511": func(w *valueWriter) {
			startRow(w, 1)
			w.writeSymbol(atField, symbolEscape)
			w.write(511, escapedBits)
		},
		"longer than the field above": func(w *valueWriter) {
			startRow(w, 1)
			w.writeSymbol(atField, symbolPrefix)
			w.writeNumber(0)
		},
		"a NULL is outside": func(w *valueWriter) {
			startTemplate(w)
			w.writeSymbol(atValue, symbolNull)
		},
		"a list has 65536 items": func(w *valueWriter) { startRow(w, 1<<16) },
		"slot 0 holds no name": func(w *valueWriter) {
			oneHole(w, nameHole)
			w.writeChoice(namePredicted)
		},
		"a name has 0 bytes": func(w *valueWriter) {
			oneHole(w, nameHole)
			w.writeChoice(nameNew)
			w.writeValue(atField, nil, nil)
		},
		"a message in a run has a hole of kind 1": func(w *valueWriter) {
			oneHole(w, valueHole)
			w.writeValue(atValue, nil, nil)
			w.writeOp(opRun)
			w.writeNumber(0)
			w.writeFlag(false)
		},
		"a packed value has 1 bytes and not 256": func(w *valueWriter) {
			startRow(w, 1)
			w.writePacked(atField, minPacked, w.pack([]byte("a")).B)
		},
		"unknown kind 15": func(w *valueWriter) {
			startTemplate(w)
			writePiece(w, 1, 15)
		},
		"more than 128 holes": func(w *valueWriter) {
			startTemplate(w)
			for range maxHoles + 1 {
				writePiece(w, 0, valueHole)
			}
		},
		"a template is above the limit": func(w *valueWriter) {
			startTemplate(w)
			writePiece(w, MaxTemplate-typeSize-pieceHeaderSize+1, noHole)
		},
		"the record yields more": func(w *valueWriter) {
			startRow(w, 1)
			w.writeValue(atField, make([]byte, limit), nil)
		},
		"yields more than the limit": func(w *valueWriter) {
			startTemplate(w)
			writePiece(w, 10_000, noHole)
			for range 1000 {
				w.writeOp(opPredicted)
			}
		},
	} {
		var w valueWriter
		write(&w)
		var out pool.Buffer
		err := new(Decoder).Decode(&out, w.finish(), limit)
		if !errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if len(out.B) > limit+MaxTemplate {
			t.Errorf("%s: %d bytes were put out", want, len(out.B))
		}
	}
}
