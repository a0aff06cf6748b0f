package coding

// parts is where a coding's sift leaves what it found for its encode.
type parts struct {
	numbers, details []int64
	values           []Value
	// items are what values were cut into, with a template's step for each.
	items []Value
	steps []uint16
}

// admit reports whether the table may have n more items, and counts them if so.
func (w *Writer) admit(n int) bool {
	if w.items+n > maxItems {
		return false
	}
	w.items += n
	return true
}
