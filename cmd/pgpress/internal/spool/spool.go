// Package spool writes lines in the background, so that a log or a trace whose
// reader has stopped or gone cannot stop the program.
package spool

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Lines wait in at most maxChunks chunks of about chunkSize bytes.
	chunkSize = 256 << 10
	maxChunks = 4
	// patience is how long the destination may take over one chunk before it
	// counts as blocked.
	patience = 500 * time.Millisecond
)

// A Writer queues lines for a destination. It loses none while the destination
// keeps up. Otherwise it drops whole lines and counts them. Its methods may be
// called concurrently.
type Writer struct {
	dst        io.Writer
	resumed    func(dropped int64)
	dropped    atomic.Int64
	unreported atomic.Int64 // those of the dropped lines that resumed has not heard of

	mu       sync.Mutex
	state    state
	chunks   [][]byte
	progress chan struct{} // closed and replaced after each step of the goroutine
}

type state uint8

const (
	idle    state = iota // no goroutine is running
	flowing              // a Write to a full queue waits for room
	blocked              // every Write is dropped, until the queue is empty
)

// New returns a Writer to dst. When lines flow again after some were dropped, it
// calls resumed with their number. resumed may write to the Writer.
func New(dst io.Writer, resumed func(dropped int64)) *Writer {
	return &Writer{dst: dst, resumed: resumed, progress: make(chan struct{})}
}

// Write takes whole lines, and never fails. It waits only while the queue is
// full and the destination is keeping up.
func (w *Writer) Write(lines []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.state == flowing && len(w.chunks) > maxChunks {
		w.awaitProgress()
	}
	switch w.state {
	case blocked:
		w.drop(lines)
		return len(lines), nil
	case idle:
		w.state = flowing
		go w.run()
	}
	if len(w.chunks) == 0 || len(w.chunks[len(w.chunks)-1]) >= chunkSize {
		w.chunks = append(w.chunks, nil)
	}
	last := len(w.chunks) - 1
	w.chunks[last] = append(w.chunks[last], lines...)
	return len(lines), nil
}

// Flush waits until all is written or the destination is blocked.
func (w *Writer) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.state == flowing {
		w.awaitProgress()
	}
}

// Dropped returns the number of lines that have been lost.
func (w *Writer) Dropped() int64 { return w.dropped.Load() }

func (w *Writer) drop(lines []byte) {
	n := int64(bytes.Count(lines, []byte{'\n'}))
	w.dropped.Add(n)
	w.unreported.Add(n)
}

// awaitProgress lets go of the lock while it waits.
func (w *Writer) awaitProgress() {
	progress := w.progress
	w.mu.Unlock()
	select {
	case <-progress:
	case <-time.After(patience):
	}
	w.mu.Lock()
	if w.progress == progress {
		w.state = blocked
	}
}

func (w *Writer) run() {
	for chunk := w.next(); chunk != nil; chunk = w.next() {
		n, err := w.dst.Write(chunk)
		if err != nil {
			w.drop(chunk[n:])
		} else if w.catchUp() && w.unreported.Load() > 0 {
			w.resumed(w.unreported.Swap(0))
		}
	}
}

// next takes a chunk from the queue. If it returns nil, the goroutine must end.
func (w *Writer) next() []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.progress)
	w.progress = make(chan struct{})
	if len(w.chunks) == 0 {
		w.state = idle
		w.chunks = nil
		return nil
	}
	chunk := w.chunks[0]
	w.chunks = w.chunks[1:]
	return chunk
}

// catchUp ends a blockage if the queue is empty, and reports whether it is.
func (w *Writer) catchUp() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.chunks) > 0 {
		return false
	}
	w.state = flowing
	return true
}
