//go:build linux

package main

import "slices"

// tableBytes compares the default's bytes with the standard format's, on each
// table of the corpus and in each form.
func (b *bench) tableBytes(r *report) {
	for _, f := range forms {
		shares := b.formBytes(r, f)
		r.check(f.name+": default against standard, geometric mean", "%.3f", geometricMean(shares), f.bytes)
		if f.sender == client {
			continue
		}
		worst := slices.Index(shares, slices.Max(shares))
		r.check(f.name+": the worst table, "+b.corpus().tables[worst].name, "%.3f", shares[worst], atMost(1.02))
	}
}

// formBytes reports on one form, and returns the default's share for each table.
func (b *bench) formBytes(r *report, f form) []float64 {
	c := b.corpus()
	var others []string
	if f.sender == server { // The known sizes are those of replies.
		others = c.otherMethods(f)
	}
	out := r.table(f.name+": bytes, and then shares of the standard format's:",
		slices.Concat([]string{"Table", "plain", "standard", "default", "default's share", "data"}, others)...)
	shares := make([][]float64, 2+len(others)) // by column
	for _, t := range c.tables {
		talk := t.conversation(f)
		sizes := []int{wireSize(defaultMode, talk), wireSize(standardMode, talk)}
		// The corpus's own figure is a yardstick that does not move with our code.
		standard, known := c.known.lookUp(t, f, "standard")
		if !known {
			standard = sizes[1]
		}
		for _, method := range others {
			size, _ := c.known.lookUp(t, f, method)
			sizes = append(sizes, size)
		}
		row := []string{t.name, commas(talk.plainSize()), commas(standard), commas(sizes[0])}
		for i, size := range sizes {
			shares[i] = append(shares[i], ratio(size, standard))
			row = append(row, threePlaces(ratio(size, standard)))
		}
		out.add(row...)
	}
	means := []string{"geometric mean", "", "", ""}
	for _, column := range shares {
		means = append(means, threePlaces(geometricMean(column)))
	}
	out.add(means...)
	return shares[0]
}

// otherMethods lists the methods whose size is known for every table in a form.
func (c *corpus) otherMethods(f form) []string {
	return slices.DeleteFunc(slices.Clone(c.known.methods), func(method string) bool {
		return method == "plain" || method == "standard" || !c.knowsAll(f, method)
	})
}

func (c *corpus) knowsAll(f form, method string) bool {
	for _, t := range c.tables {
		if _, ok := c.known.lookUp(t, f, method); !ok {
			return false
		}
	}
	return true
}
