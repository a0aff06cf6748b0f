package repeats

import (
	"math/bits"
	"slices"
)

// A table holds the templates or the names that one direction has carried. Both ends change
// theirs in the same way, by use and add alone. The zero table is empty.
type table struct {
	slots []slot
	size  int    // of all templates
	clock uint32 // counts uses; it may wrap
	last  uint8  // the slot that was used last
}

type slot struct {
	template template // empty if the slot is free
	usedAt   uint32
	next     uint8 // the slot that was used after this one
}

// predicted returns the slot that followed the last one before. It may be free,
// or beyond an empty table.
func (t *table) predicted() int {
	if len(t.slots) == 0 {
		return 0
	}
	return int(t.slots[t.last].next)
}

// at returns the template in a slot, or the empty one.
func (t *table) at(index int) template {
	if index >= len(t.slots) {
		return ""
	}
	return t.slots[index].template
}

// indexBits is the width of a slot's number.
func (t *table) indexBits() uint { return uint(bits.Len(uint(len(t.slots)) | 1)) }

// find returns the slot of a message's template, or -1. With so few slots,
// comparing sizes is quicker than hashing the text.
func (t *table) find(m *cutMessage) int {
	size := m.templateSize()
	if guess := t.predicted(); len(t.at(guess)) == size && m.has(t.at(guess)) {
		return guess
	}
	for i := range t.slots {
		if known := t.slots[i].template; len(known) == size && m.has(known) {
			return i
		}
	}
	return -1
}

// findName returns the slot of a name, or -1.
func (t *table) findName(name []byte) int {
	if guess := t.predicted(); string(t.at(guess)) == string(name) {
		return guess
	}
	return slices.IndexFunc(t.slots, func(s slot) bool { return string(s.template) == string(name) })
}

func (t *table) use(index int) {
	t.clock++
	t.slots[index].usedAt = t.clock
	t.slots[t.last].next = uint8(index)
	t.last = uint8(index)
}

// add puts a template into the first free slot, and uses it.
func (t *table) add(added template, maxSize int) {
	for t.size+len(added) > maxSize || t.firstFree() == maxSlots {
		t.evict()
	}
	index := t.firstFree()
	if index == len(t.slots) {
		t.slots = append(t.slots, slot{})
	}
	t.slots[index] = slot{template: added, next: uint8(index)}
	t.size += len(added)
	t.use(index)
}

func (t *table) firstFree() int {
	index := slices.IndexFunc(t.slots, func(s slot) bool { return s.template == "" })
	if index < 0 {
		return len(t.slots)
	}
	return index
}

// evict frees the slot that has gone unused for longest.
func (t *table) evict() {
	var oldest *slot
	for i := range t.slots {
		s := &t.slots[i]
		if s.template != "" && (oldest == nil || t.clock-s.usedAt > t.clock-oldest.usedAt) {
			oldest = s
		}
	}
	t.size -= len(oldest.template)
	oldest.template = ""
}
