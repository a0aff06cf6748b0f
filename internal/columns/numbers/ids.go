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

// Read fills in the ids of the given rows, and returns the indexes of the new ones in
// Scratch. The dictionary has size entries, and keeps new ones until it has limit.
func (c *IDs) Read(r *Reader, ids []int64, rows []Row, size, limit int) (added []int64) {
	if !c.started {
		c.readStart(r)
		c.start()
	}
	c.readModel(r)
	if !c.model.byID {
		r.Fail("a dictionary's model is not for ids")
	}
	if r.Err() != nil {
		return nil
	}
	added = c.readIDs(r, ids, rows, size, limit)
	c.own.publish(&r.History, ids, rows)
	return added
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
	guesses := codes[:len(ids)]
	p.guessIDs(guesses, ids, rows)
	for i, id := range ids {
		code := id
		if fromNewest {
			code = size - 1 - id
		}
		code += codeFirstID
		if uint64(id) >= uint64(size) {
			size = max(size, id+1)
			id = Unkept
			code = codeNew
		}
		if id == guesses[i] {
			code = codeGuessed
		}
		guesses[i] = code
	}
}

// guessIDs sets the guess for each id. A guess of Unkept stands for any new entry.
func (p *predictor) guessIDs(guesses, ids []int64, rows []Row) {
	guesses, rows = guesses[:len(ids)], rows[:len(ids)]
	last := p.last
	switch p.rule {
	case absolute:
		for i := range guesses {
			guesses[i] = Unkept
		}
	case delta:
		guesses[0] = last
		copy(guesses[1:], ids)
	default:
		memory := p.memory
		for i, id := range ids {
			guess, cell := memory.recall(p.key(last, rows[i]), Unkept)
			guesses[i] = guess
			cell.set(id)
			last = id
		}
	}
	p.last = ids[len(ids)-1]
}

// readIDs fills in the ids, and returns the indexes of the new ones in Scratch.
func (t *track) readIDs(r *Reader, ids []int64, rows []Row, size, limit int) []int64 {
	t.list.Read(&r.Reader, ids)
	d := idDecoder{size: int64(size), limit: int64(limit), added: r.Scratch.Take(len(ids))[:0]}
	if t.model.fromNewest {
		d.reverse = -1
	}
	p, rows := &t.predictor, rows[:len(ids)]
	last := p.last
	switch p.rule {
	case absolute, delta:
		for i, code := range ids {
			if p.rule == absolute {
				last = Unkept
			}
			last = d.resolve(code, last)
			if uint64(last) >= uint64(d.size) {
				last = d.add(last, i)
			}
			ids[i] = last
		}
	default:
		memory := p.memory
		for i, code := range ids {
			guess, cell := memory.recall(p.key(last, rows[i]), Unkept)
			last = d.resolve(code, guess)
			if uint64(last) >= uint64(d.size) {
				last = d.add(last, i)
			}
			cell.set(last)
			ids[i] = last
		}
	}
	p.last = last
	if d.invalid {
		r.Fail("an id is not in its dictionary of %d entries", d.size)
	}
	return d.added
}

// An idDecoder follows the size of a dictionary through a list of codes.
type idDecoder struct {
	size, limit int64
	reverse     int64 // all ones if ids count from the newest
	added       []int64
	invalid     bool
}

// resolve returns the id that a code stands for, or Unkept for any new entry.
func (d *idDecoder) resolve(code, guess int64) int64 {
	id := (code - codeFirstID) ^ d.reverse + d.size&d.reverse
	if code == codeNew {
		id = Unkept
	}
	if code == codeGuessed {
		id = guess
	}
	return id
}

// add returns the id of the new entry at an index of the list.
func (d *idDecoder) add(id int64, index int) int64 {
	d.invalid = d.invalid || id != Unkept
	d.added = append(d.added, int64(index))
	if d.size >= d.limit {
		return Unkept
	}
	d.size++
	return d.size - 1
}
