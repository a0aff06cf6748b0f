package columns

import (
	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/pool"
)

const minSample = 20 << 10

// A gauge tells when messages that go as they are would be smaller with the
// standard window. A wide one tempts zstd's fast levels into far, short matches,
// which cost up to 10% on digits. So now and then the gauge compresses a stretch
// of the stream in the standard format too, cut as it was sent.
type gauge struct {
	standard        compress.Encoder
	end             [8]byte // takes the end of its frame
	filling, sample tally   // the stretch: first a window of history, then the rest
	passed          int64   // plain bytes that have gone as they are
	next            int64   // how many must have before the next stretch

	harmful bool  // the wide window lost in the last sample
	relearn int64 // what the standard one paid there for having no history
}

// A tally counts plain bytes, and what they compress to with either window.
type tally struct{ size, wide, standard int64 }

// tooWide reports whether a restart pays, after so many compressed bytes in the
// frame. The frame may end at once, so a restart must be cheap in any case.
func (g *gauge) tooWide(sent int64) bool { return g.harmful && g.relearn < sent/64 }

// observe notes a segment that went as it is, at the given cost.
func (g *gauge) observe(method compress.Method, segment []byte, cost int64) error {
	size, due := int64(len(segment)), g.passed >= max(g.next, warmUp)
	if g.passed += size; !due {
		return nil
	}
	var out pool.Buffer
	defer out.Release()
	out.Grow(maxBatch)
	g.standard.Method, g.standard.MaxWindow = method, plainWindow
	p, err := g.standard.Append(out.B, segment)

	t := &g.filling
	if t.size >= warmUp {
		t = &g.sample
	}
	*t = tally{t.size + size, t.wide + cost, t.standard + int64(len(p))}
	if g.sample.size >= minSample {
		g.conclude()
	}
	return err
}

func (g *gauge) conclude() {
	filling, sample, passed := g.filling, g.sample, g.passed
	g.reset()
	g.passed, g.next = passed, passed+min(2*passed, maxRest)
	g.harmful = sample.wide > sample.standard+sample.standard/128
	g.relearn = filling.standard - sample.standard*filling.size/sample.size
}

func (g *gauge) reset() {
	g.standard.End(g.end[:0])
	*g = gauge{}
}
