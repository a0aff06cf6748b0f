package resource

import "runtime"

// A Queue gives out turns for bulk work, first come first served, so that short replies never
// wait behind that work. Go looks for connections that have input only when a processor has
// nothing else to run, or every 10 ms. So there is one turn fewer than there are processors.
type Queue chan struct{}

// Each direction has its own Queue, so that a process which holds both ends of a
// connection can compress and decompress at once.
var (
	Encoding = newQueue()
	Decoding = newQueue()
)

func newQueue() Queue { return make(Queue, max(runtime.GOMAXPROCS(0)-1, 1)) }

// Wait waits for a turn. The caller must not block on I/O before it calls Done.
func (q Queue) Wait() { q <- struct{}{} }

// Try takes a turn if one is free now.
func (q Queue) Try() bool {
	select {
	case q <- struct{}{}:
		return true
	default:
		return false
	}
}

// Done ends a turn.
func (q Queue) Done() { <-q }
