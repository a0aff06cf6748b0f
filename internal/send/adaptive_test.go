package send

import (
	"testing"
	"time"
)

const megabyte = 1e6

// A model is a sender whose speeds and ratios are known, on a link with some buffer.
type model struct {
	adapter adapter
	now     time.Time
	drained time.Time // when the link will have sent all that it was given
}

var (
	modelSpeed = map[effort]float64{noEffort: 5000 * megabyte, lowEffort: 600 * megabyte, normalEffort: 200 * megabyte, highEffort: 80 * megabyte}
	modelRatio = map[effort]float64{noEffort: 1, lowEffort: 3, normalEffort: 10, highEffort: 10.5}
)

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// transfer sends plain bytes over a link of so many bytes a second. It returns the
// time that takes, and the bytes on the wire.
func (m *model) transfer(size int, linkSpeed float64) (took time.Duration, wireBytes int) {
	const segmentSize, buffer = 128 << 10, 200 << 10
	start := m.now
	for range size / segmentSize {
		s := sample{began: m.now, plain: segmentSize, wire: int(segmentSize / modelRatio[m.adapter.effort])}
		s.encoding = seconds(segmentSize / modelSpeed[m.adapter.effort])
		m.now = m.now.Add(s.encoding)
		if m.drained.Before(m.now) {
			m.drained = m.now
		}
		m.drained = m.drained.Add(seconds(float64(s.wire) / linkSpeed))
		s.writing = max(m.drained.Sub(m.now)-seconds(buffer/linkSpeed), seconds(float64(s.wire)/(2000*megabyte)))
		m.now = m.now.Add(s.writing)
		m.adapter.observe(s)
		wireBytes += s.wire
	}
	return m.now.Sub(start), wireBytes
}

func bestFixedTime(size int, linkSpeed float64) time.Duration {
	var best float64
	for e, speed := range modelSpeed {
		withCopying := 1 / (1/speed + 1/(2000*megabyte*modelRatio[e]))
		best = max(best, min(withCopying, linkSpeed*modelRatio[e]))
	}
	return seconds(float64(size) / best)
}

func TestTheAdapterFollowsALinkThatChangesSpeed(t *testing.T) {
	m := &model{now: time.Unix(0, 0)}
	for _, stretch := range []struct {
		linkSpeed float64
		size      int
	}{
		{2000 * megabyte, 2000 << 20},
		{125 * megabyte, 2000 << 20},
		{12.5 * megabyte, 1000 << 20},
		{1.25 * megabyte, 100 << 20},
		{125 * megabyte, 2000 << 20},
		{2000 * megabyte, 2000 << 20},
	} {
		best := bestFixedTime(stretch.size, stretch.linkSpeed)
		m.transfer(stretch.size, stretch.linkSpeed) // It may take a pause to notice the change.
		took, _ := m.transfer(stretch.size, stretch.linkSpeed)
		if took > best+best/10 {
			t.Errorf("at %.0f MB/s it takes %v, and the best fixed effort %v", stretch.linkSpeed/megabyte, took, best)
		}
	}
}

func TestOnASlowLinkTheAdapterSendsNoMoreThanTheNormalEffort(t *testing.T) {
	const size = 50 << 20
	m := &model{now: time.Unix(0, 0)}
	if _, sent := m.transfer(size, 1.25*megabyte); float64(sent) > size/modelRatio[normalEffort] || m.adapter.effort != highEffort {
		t.Errorf("it sends %d bytes, and ends at effort %d", sent, m.adapter.effort)
	}
}

func TestTheAdapterLeavesPlainWhenBuffersHideTheWait(t *testing.T) {
	const results, resultSize, linkSpeed = 4000, 128 << 10, 125 * megabyte
	m := &model{now: time.Unix(0, 0)}
	m.transfer(2000<<20, 20_000*megabyte)
	if m.adapter.effort != noEffort {
		t.Fatalf("on a very fast link the effort is %d", m.adapter.effort)
	}
	start := m.now
	for range results {
		m.transfer(resultSize, linkSpeed)
		if m.now.Before(m.drained) {
			m.now = m.drained // The client asks again when it has the whole result.
		}
	}
	if took, plain := m.now.Sub(start), seconds(results*resultSize/linkSpeed); took > plain*2/3 {
		t.Errorf("the results take %v, and %v plain", took, plain)
	}
}

func TestAPeerThatKeepsUpLowersTheEffortOnlyOnAFastLink(t *testing.T) {
	for _, c := range []struct {
		from, want effort
		wireBytes  int
	}{
		{normalEffort, normalEffort, 15 << 10},
		{normalEffort, lowEffort, 60 << 10},
		{lowEffort, lowEffort, 150 << 10},
		{lowEffort, noEffort, 400 << 10},
	} {
		a := adapter{effort: c.from}
		a.costs[normalEffort-noEffort] = 15
		a.observe(sample{began: time.Unix(0, 0), plain: 1 << 20, wire: c.wireBytes, taken: c.wireBytes, encoding: 15 * time.Millisecond})
		if a.effort != c.want {
			t.Errorf("after %d bytes in 15 ms the effort goes from %d to %d, want %d", c.wireBytes, c.from, a.effort, c.want)
		}
	}
}
