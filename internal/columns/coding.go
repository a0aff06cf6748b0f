package columns

// A coding is a way to write the values of a column. The last two wrap another
// coding, which must have a lower number.
type coding byte

const (
	codingText coding = iota
	codingBinary
	codingDecimal
	codingTimestamp
	codingHex
	codingUUID
	codingAffixes
	codingDictionary
)

// writeValues writes one or more values in the first coding that suits them
// all. A coding that reports false has written nothing. The spans may be changed.
func (w *writer) writeValues(values []span) {
	if !w.writeDictionary(values) {
		w.writeDistinct(values)
	}
}

func (w *writer) writeDistinct(values []span) {
	if !w.writeParsed(values) && !w.writeAffixes(values) {
		w.writeText(values)
	}
}

func (w *writer) writeParsed(values []span) bool {
	return w.writeDecimals(values) || w.writeTimestamps(values) ||
		w.writeUUIDs(values) || w.writeHex(values) || w.writeBinary(values)
}

// readValues fills in one or more values, whose coding may be at most highest.
func (r *reader) readValues(values []span, highest coding) {
	c := coding(r.byte())
	if c > highest {
		r.fail(corrupt("a column has the coding %d where the limit is %d", c, highest))
	}
	if r.err != nil {
		return
	}
	switch c {
	case codingText:
		r.readText(values)
	case codingBinary:
		r.readBinary(values)
	case codingDecimal:
		r.readDecimals(values)
	case codingTimestamp:
		r.readTimestamps(values)
	case codingHex:
		r.readHex(values)
	case codingUUID:
		r.readUUIDs(values)
	case codingAffixes:
		r.readAffixes(values)
	case codingDictionary:
		r.readDictionary(values)
	}
}
