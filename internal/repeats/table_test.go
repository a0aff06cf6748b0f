package repeats

import (
	"fmt"
	"slices"
	"testing"
)

func templateOf(id, size int) template { return template(fmt.Sprintf("%0*d", size, id)) }

func (t *table) holds(want template) bool {
	return slices.ContainsFunc(t.slots, func(s slot) bool { return s.template == want })
}

func TestTheTableKeepsWhatIsUsedWithinItsLimits(t *testing.T) {
	for _, size := range []int{10, 1000, MaxTemplate} {
		var tab table
		tab.clock -= 300 // so that it wraps
		tab.add("often", maxTemplateBytes)
		for id := range 1000 {
			tab.add(templateOf(id, size), maxTemplateBytes)
			if tab.at(0) != "often" {
				t.Fatalf("%d templates of %d bytes evicted one in use", id+1, size)
			}
			tab.use(0)
		}
		kept := min(maxSlots-1, (maxTemplateBytes-len("often"))/size)
		if !tab.holds(templateOf(1000-kept, size)) || tab.holds(templateOf(999-kept, size)) {
			t.Errorf("the table does not hold just the last %d templates of %d bytes", kept, size)
		}
	}
}
