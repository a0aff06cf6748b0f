package coding

import (
	"cmp"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/pgpress/pgpress/internal/columns/numbers"
)

// An alphabet is for prose in other scripts than Latin. It spells each character by its rank, in
// one byte or two, and zstd makes more of that than of UTF-8. The new spellings form a column.
type alphabet struct {
	fitsAll
	letters []rune
	spelled column

	index numbers.Index
}

// In a new spelling, ASCII stands for itself. A byte from firstRank on is a rank, one from firstPair
// on begins a rank of two bytes, neither of them zero, and rawByte is followed by a byte as it is.
const (
	firstRank  = utf8.RuneSelf
	firstPair  = 0xe8
	rawByte    = 0xff
	shortRanks = firstPair - firstRank
	maxLetters = shortRanks + (rawByte-firstPair)*255
	// maxAllLetters bounds all alphabets together.
	maxAllLetters = 24 << 10
)

func fitAlphabet(s *sample) coding {
	const enough = 16 << 10
	if s.place.respelled || s.longest < 16 {
		return nil
	}
	var seen [1 << 12]bool
	size, letters, distinct, foreign := 0, 0, 0, 0
	for _, v := range s.values {
		v = v[:min(len(v), enough/len(s.values))]
		size += len(v)
		for at := 0; at < len(v); at++ {
			if v[at] < utf8.RuneSelf {
				continue
			}
			if r, n := utf8.DecodeRune(v[at:]); n > 1 {
				if !seen[r%rune(len(seen))] {
					seen[r%rune(len(seen))] = true
					distinct++
				}
				letters, foreign, at = letters+1, foreign+n, at+n-1
			}
		}
	}
	// Each letter is written once in full.
	if 3*foreign < size || letters < 3*distinct {
		return nil
	}
	return new(alphabet)
}

func (c *alphabet) rankOf(letter rune) int {
	return c.index.Find(numbers.Hash(uint64(letter)), func(rank int) bool { return c.letters[rank] == letter })
}

func (c *alphabet) encode(w *Writer, values []Value, at place) {
	c.addLetters(w, values)
	for i, v := range values {
		w.Grow(2 * v.Size())
		start := len(w.Buf)
		w.Buf = c.spell(w.Buf, w.Bytes(v))
		values[i] = NewValue(start, len(w.Buf), v.row())
	}
	w.Grow(0)
	at.respelled = true
	c.spelled.encode(w, values, at.whole())
}

// addLetters writes the characters that are new. The commonest get the lowest ranks, and those
// whose ranks are of one size rise.
func (c *alphabet) addLetters(w *Writer, values []Value) {
	var counts map[rune]int
	for _, v := range values {
		for text := w.Bytes(v); len(text) > 0; {
			letter, n := utf8.DecodeRune(text)
			if text = text[n:]; n > 1 && c.rankOf(letter) < 0 {
				if counts == nil {
					counts = map[rune]int{}
				}
				counts[letter]++
			}
		}
	}
	fresh := slices.SortedFunc(maps.Keys(counts), func(a, b rune) int { return cmp.Or(counts[b]-counts[a], int(a-b)) })
	if room := min(maxLetters-len(c.letters), maxAllLetters-w.letters); len(fresh) > room {
		fresh = fresh[:room]
		w.stale++ // A letter without a rank takes twice its bytes.
	}
	short := min(max(shortRanks-len(c.letters), 0), len(fresh))
	slices.Sort(fresh[:short])
	slices.Sort(fresh[short:])
	w.letters += len(fresh)
	w.Count(len(fresh))
	last := rune(0)
	for _, letter := range fresh {
		w.Int(int64(letter - last))
		c.letters, last = append(c.letters, letter), letter
		c.index.Add(numbers.Hash(uint64(letter)))
	}
}

func (c *alphabet) spell(dst, text []byte) []byte {
	for len(text) > 0 {
		letter, n, rank := rune(text[0]), 1, -1
		if letter >= utf8.RuneSelf {
			if letter, n = utf8.DecodeRune(text); n > 1 {
				rank = c.rankOf(letter)
			}
		}
		switch {
		case letter < utf8.RuneSelf:
			dst = append(dst, text[0])
		case rank < 0:
			dst, n = append(dst, rawByte, text[0]), 1
		case rank < shortRanks:
			dst = append(dst, byte(firstRank+rank))
		default:
			dst = append(dst, byte(firstPair+(rank-shortRanks)/255), byte(1+(rank-shortRanks)%255))
		}
		text = text[n:]
	}
	return dst
}

func (c *alphabet) decode(r *Reader, values []Value, at place) {
	count := r.Count("the count of new letters", min(maxLetters-len(c.letters), maxAllLetters-r.letters))
	r.letters += count
	for last := rune(0); count > 0; count-- {
		last += rune(r.Int())
		c.letters = append(c.letters, last)
	}
	c.spelled.decode(r, values, at.whole())
	if totalSize(values) > 2*MaxTable {
		r.Fail("a column has more than %d bytes", MaxTable)
	}
	first := len(r.Buf)
	for i := 0; i < len(values) && r.Err() == nil; i++ {
		r.Grow(utf8.UTFMax * values[i].Size())
		start := len(r.Buf)
		var ok bool
		if r.Buf, ok = c.unspell(r.Buf, r.Bytes(values[i])); !ok || len(r.Buf)-first > MaxTable {
			r.Fail("a rank is not in its alphabet of %d letters, or the text is too long", len(c.letters))
		}
		values[i] = NewValue(start, len(r.Buf), values[i].row())
	}
	r.Grow(0)
	r.checkMade(0)
}

func (c *alphabet) unspell(dst, spelled []byte) (_ []byte, ok bool) {
	for at := 0; at < len(spelled); at++ {
		b := spelled[at]
		rank := int(b) - firstRank
		if b >= firstPair {
			if at++; at == len(spelled) {
				return dst, false
			}
			rank = shortRanks + int(b-firstPair)*255 + int(spelled[at]) - 1
		}
		switch {
		case b < firstRank, b == rawByte:
			dst = append(dst, spelled[at])
		case rank >= len(c.letters):
			return dst, false
		default:
			dst = utf8.AppendRune(dst, c.letters[rank])
		}
	}
	return dst, true
}
