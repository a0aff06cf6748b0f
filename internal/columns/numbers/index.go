package numbers

// An Index finds the entries of a dictionary by their 16-bit hashes. The caller
// keeps the entries. There may be up to 32,768. The zero Index is empty.
type Index struct {
	slots []uint32 // hash and id+1, or 0
	count int
}

// Find returns the id of the entry with the hash that matches, or -1.
func (x *Index) Find(hash uint16, matches func(id int) bool) int {
	for at := int(hash); x.count > 0; at++ {
		slot := x.slots[at&(len(x.slots)-1)]
		if slot == 0 {
			break
		}
		if id := int(uint16(slot)) - 1; uint16(slot>>16) == hash && matches(id) {
			return id
		}
	}
	return -1
}

// Add adds an entry and returns its id. Ids count from 0.
func (x *Index) Add(hash uint16) int {
	x.count++
	if 2*x.count > len(x.slots) {
		old := x.slots
		x.slots = make([]uint32, max(2*len(old), 64))
		for _, slot := range old {
			if slot != 0 {
				x.place(slot)
			}
		}
	}
	x.place(uint32(hash)<<16 | uint32(x.count))
	return x.count - 1
}

func (x *Index) place(slot uint32) {
	mask := len(x.slots) - 1
	at := int(slot >> 16)
	for x.slots[at&mask] != 0 {
		at++
	}
	x.slots[at&mask] = slot
}

// Clear removes all entries.
func (x *Index) Clear() {
	clear(x.slots)
	x.count = 0
}
