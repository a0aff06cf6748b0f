package records

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/wire"
)

var (
	server = Options{Columns: true, Repeats: true}
	client = Options{Columns: true, Repeats: true, FromClient: true}
)

func TestALargeRowIsCompressedProperly(t *testing.T) {
	large := row("1", strings.Repeat(`{"kind": "click", "page": "/home"}, `, 60))
	if size := newLink(server).send(t, large); size > len(large)/10 {
		t.Errorf("%d bytes took %d", len(large), size)
	}
}

func TestRowsThatComeOneAtATimeComeToShareHistory(t *testing.T) {
	l := newLink(server)
	same := row(prose(60), prose(61), prose(62))
	first := l.send(t, same)
	for range maxCompactRows + 3 {
		l.send(t, same)
	}
	if last := l.send(t, same); last > first/2 {
		t.Errorf("the first row took %d bytes and the last %d", first, last)
	}
	l.send(t, complete("SELECT 16"))
	if next := l.send(t, same); next != first {
		t.Errorf("the first row took %d bytes, and the first of the next result %d", first, next)
	}
}

func TestAListOfAnotherLengthCostsOnlyItsItems(t *testing.T) {
	for _, item := range []string{"%d", "$%d", "(%d, 'a')"} {
		l := newLink(client)
		items := []string{fmt.Sprintf(item, 1)}
		request := func() []byte { return query(ormQuery + " AND id IN (" + strings.Join(items, ", ") + ")") }
		l.send(t, request())
		l.send(t, query(ormQuery+" AND id IN ("+strings.Repeat(items[0]+", ", 40)+items[0]+")")) // Columns learn the text apart.
		for n := 2; n < 300; n++ {
			items = append(items, fmt.Sprintf(item, n))
			if size, most := l.send(t, request()), 25+len(strings.Join(items, ", "))*3/4; size > most {
				t.Fatalf("%d items like %s took %d bytes, want at most %d", n, item, size, most)
			}
		}
	}
}

func TestTextThatIsNoSQLHardlyGrows(t *testing.T) {
	for _, size := range []int{1, 100, 3000, wire.WholeLimit - 1} {
		for text, growth := range map[string]int{
			string(noise(size)):           16,
			strings.Repeat("~\x7f", size): 16,
			strings.Repeat("^7", size):    16 + min(2*size, 3*128), // the worst case: a template full of holes
		} {
			request := query(strings.ReplaceAll(text[:size], "\x00", "\x01"))
			if got := newLink(client).send(t, request); got > len(request)+growth {
				t.Errorf("%d bytes of %.10q took %d", len(request), text, got)
			}
		}
	}
}

func TestASegmentThatWouldGrowTooMuchIsStored(t *testing.T) {
	var messages []byte
	for i := 0; len(messages) < MaxSegment-1000; i++ {
		messages = append(messages, query(fmt.Sprint("t", i, strings.Repeat("^7", 100)))...)
	}
	l := newLink(client)
	l.send(t, query("SELECT 1"))
	if size := l.wrap(t, segmentOf(messages)); size != wire.HeaderSize+1+len(messages)+fullCheckSize {
		t.Errorf("%d bytes took %d", len(messages), size)
	}
	l.send(t, slices.Concat(query("SELECT 1"), query("SELECT 2")))
}

func TestOnlyCopyDataFromAClientOpensAFrame(t *testing.T) {
	l := newLink(client)
	l.send(t, encode(&pgproto3.CopyData{Data: []byte(prose(1000))}))
	if !l.encoder.HoldsState() || !l.decoder.HoldsState() {
		t.Error("CopyData opened no frame")
	}
	l.send(t, query("SELECT '"+prose(30_000)+"'"))
	if l.encoder.HoldsState() || l.decoder.HoldsState() {
		t.Error("a frame is open after a Query")
	}
}

func TestForgetEmptiesTheTable(t *testing.T) {
	l := newLink(client)
	first := l.send(t, query(ormQuery))
	l.encoder.Release()
	l.endFrame()
	if again := l.send(t, query(ormQuery)); again > first/3 {
		t.Errorf("the query took %d bytes, and %d after the frame's end", first, again)
	}
	l.encoder.forget()
	l.endFrame()
	if again := l.send(t, query(ormQuery)); again != first {
		t.Errorf("the query took %d bytes, and %d after Forget", first, again)
	}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestWhatAnIdleEndHolds(t *testing.T) {
	for _, c := range []struct{ templates, size, most int }{
		{1, 20, 3 << 10},
		{300, 188, 64 << 10},
		{20, 3457, 64 << 10}, // the allocator rounds this size up the most
	} {
		links := make([]*link, 20)
		for i := range links {
			links[i] = newLink(client)
			for id := range c.templates {
				links[i].send(t, query(fmt.Sprintf("t%0*d", c.size-5, id)))
			}
			links[i].payload = nil
		}
		before := liveHeap()
		clear(links)
		perEnd := (before - liveHeap()) / len(links) / 2
		t.Logf("%d templates of %d bytes: %d bytes", c.templates, c.size, perEnd)
		if perEnd > c.most || perEnd < c.size {
			t.Errorf("want from %d to %d", c.size, c.most)
		}
	}
}
