package send

// The receiver's socket takes 100 KiB or more unasked, and only the ratio bounds what
// that stands for. So once a frame has carried longFrame bytes, its ratio is held to
// about maxRatio.
const (
	longFrame = 16 << 20
	maxRatio  = 1024
)

// A ratioLimit lowers an extreme ratio by asking for smaller segments. At such ratios a
// wrapper is all overhead.
type ratioLimit struct{ carried int }

// nextSize takes the sizes of a segment, and returns that of the next one.
func (l *ratioLimit) nextSize(plainSize, wireSize, wanted int) int {
	l.carried = min(l.carried+plainSize, longFrame)
	if l.carried < longFrame {
		return wanted
	}
	return min(wanted, max(min(wireSize, wanted)*maxRatio, minSegmentSize))
}
