package columns

import "github.com/pgpress/pgpress/internal/pool"

// plainWindow is that of the standard format, which this one must not fall behind.
const plainWindow = 64 << 10

// A history keeps what plain zstd would have in its window.
type history struct{ kept pool.Buffer }

func (h *history) add(p []byte) {
	const room = 2 * plainWindow // so that short additions seldom move the rest
	if p = tail(p, plainWindow); len(h.kept.B)+len(p) > room || len(p) == plainWindow {
		h.kept.B = append(h.kept.B[:0], tail(h.kept.B, plainWindow-len(p))...)
	}
	h.kept.Grow(room - len(h.kept.B))
	h.kept.Append(p)
}

func (h *history) window() []byte { return tail(h.kept.B, plainWindow) }

func (h *history) release() { h.kept.Release() }

func tail(p []byte, n int) []byte { return p[max(len(p)-n, 0):] }
