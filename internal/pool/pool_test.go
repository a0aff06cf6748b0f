package pool

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"
)

func TestPoolIsBoundedAndExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p Pool[int]
		size := func() int {
			synctest.Wait()
			p.mu.Lock()
			defer p.mu.Unlock()
			return len(p.free)
		}
		for i := range 2 * capacity {
			p.Put(i)
		}
		if size() != capacity {
			t.Fatalf("it keeps %d entries", size())
		}
		for range 6 {
			entry, _ := p.Get()
			p.Put(entry)
			time.Sleep(sweepPeriod / 2)
		}
		if size() != 1 {
			t.Fatalf("with one entry in use it keeps %d", size())
		}
		time.Sleep(2 * sweepPeriod)
		if size() != 0 {
			t.Fatalf("idle, it keeps %d entries", size())
		}
	})
}

func TestBufferKeepsItsBytesAndLittleElse(t *testing.T) {
	var b Buffer
	var want []byte
	for size := 1; size < 4<<20; size *= 3 {
		part := bytes.Repeat([]byte{byte(size)}, size)
		b.Append(part)
		want = append(want, part...)
		if !bytes.Equal(b.B, want) {
			t.Fatalf("wrong after %d more bytes", size)
		}
	}
	b.Release()
	if len(b.B) != 0 || cap(b.B) > ownSize {
		t.Errorf("released, it has %d of %d bytes", len(b.B), cap(b.B))
	}
}
