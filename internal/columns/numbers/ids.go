package numbers

// Unkept is the id of a new entry that its dictionary does not keep.
const Unkept = -1

// IDs is a column of references to a dictionary that grows as they are read,
// written in lists of 1 to entropy.MaxList. A new entry has the next unused id,
// or else Unkept, in which case the list's later new entries have that too.
// The zero IDs is ready.
type IDs struct {
	// Shared offers the ids to later columns as a source. Only the writer sets it.
	Shared bool

	track
}

// start sets the model that holds until another is announced.
func (c *IDs) start() {
	c.model.byID = true
	c.predictor.last = Unkept
}

// Write writes ids that belong to the given rows. Before them, the dictionary
// had size entries.
func (c *IDs) Write(w *Writer, ids []int64, rows []Row, size int) {
	if !c.started {
		c.writeStart(w, c.Shared)
		c.start()
	}
	c.own.publish(&w.History, ids, rows)
	m := c.model
	if c.schedule.isDue(len(ids)) {
		m = w.planner.planIDs(w, &c.track, ids, rows)
	}
	c.writeModel(w, m)
	before := w.Written()
	c.writeIDs(w, ids, rows, size)
	c.schedule.record(len(ids), w.Written()-before)
}

// Read fills in the ids of the given rows. The dictionary has size entries, and
// keeps new ones until it has limit.
func (c *IDs) Read(r *Reader, ids []int64, rows []Row, size, limit int) {
	if !c.started {
		c.readStart(r)
		c.start()
	}
	c.readModel(r)
	if !c.model.byID {
		r.Fail("a dictionary's model is not for ids")
	}
	if r.Err() == nil {
		c.readIDs(r, ids, rows, size, limit)
	}
	if r.Err() == nil {
		c.own.publish(&r.History, ids, rows)
	}
}

// What is written for an id.
const (
	codeGuessed = iota
	codeNew
	codeFirstID
)

func (t *track) writeIDs(w *Writer, ids []int64, rows []Row, size int) {
	mark := w.Scratch.Mark()
	codes := w.Scratch.Take(len(ids))
	t.predictor.codeIDs(codes, ids, rows, int64(size), t.model.fromNewest)
	t.list.Write(&w.Writer, codes)
	w.Scratch.Release(mark)
}

// codeIDs sets the code of each id.
func (p *predictor) codeIDs(codes, ids []int64, rows []Row, size int64, fromNewest bool) {
	codes, rows = codes[:len(ids)], rows[:len(ids)]
	for i, id := range ids {
		guess := p.swapID(id, rows[i])
		code := id + codeFirstID
		if fromNewest {
			code = size - 1 - id + codeFirstID
		}
		if uint64(id) >= uint64(size) {
			size = max(size, id+1)
			id = Unkept
			code = codeNew
		}
		if id == guess {
			code = codeGuessed
		}
		codes[i] = code
	}
}

// swapID returns the guess for a row, and learns the row's true id. A guess of
// Unkept stands for any new entry.
func (p *predictor) swapID(id int64, row Row) int64 {
	guess := p.last
	switch p.rule {
	case nothing:
		guess = Unkept
	case successor, keyed:
		cell := p.cell(p.last, row)
		guess = orElse(*cell^absent, Unkept)
		*cell = id ^ absent
	}
	p.last = id
	return guess
}

func (t *track) readIDs(r *Reader, ids []int64, rows []Row, size, limit int) {
	t.list.Read(&r.Reader, ids)
	p := &t.predictor
	var unused int64
	for i, code := range ids {
		id, cell := p.last, &unused
		switch p.rule {
		case nothing:
			id = Unkept
		case successor, keyed:
			cell = p.cell(p.last, rows[i])
			id = orElse(*cell^absent, Unkept)
		}
		named := code - codeFirstID
		if t.model.fromNewest && code != codeNew {
			named = int64(size) - 1 - named
		}
		if code != codeGuessed {
			id = named
		}
		if uint64(id) >= uint64(size) {
			if id != Unkept {
				r.Fail("a dictionary of %d entries has no entry %d", size, id)
				return
			}
			if size < limit {
				id = int64(size)
				size++
			}
		}
		*cell = id ^ absent
		p.last = id
		ids[i] = id
	}
}
