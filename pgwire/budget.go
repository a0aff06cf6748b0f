package pgwire

import "github.com/pgpress/pgpress/internal/resource"

// A Budget bounds the memory that many connections hold together to compress and
// decompress. Give the same one to each [Config] and [ClientConfig] that is to share it.
//
// A sender for which there is no room uses the default level, and then keeps no state
// from one segment to the next. A receiver for which there is no room asks its pgpress
// peer to keep none. It must still decode what is on its way, so InUse can pass the
// limit for a while. No connection ever fails for lack of room.
type Budget struct{ budget *resource.Budget }

// NewBudget returns a Budget of so many bytes.
func NewBudget(limit int64) *Budget { return &Budget{resource.NewBudget(limit)} }

// BudgetStats is a snapshot of a [Budget], in bytes.
type BudgetStats struct {
	Limit int64
	InUse int64
	// CheaperBytes and PlainBytes count the messages that, for lack of room, were
	// compressed less well or not at all.
	CheaperBytes int64
	PlainBytes   int64
}

// Stats may be called at any time, from any goroutine.
func (b *Budget) Stats() BudgetStats { return BudgetStats(b.budget.Counts()) }

func (b *Budget) inner() *resource.Budget {
	if b == nil {
		return nil
	}
	return b.budget
}
