package send

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/wire"
)

func eachDirection(t *testing.T, test func(*testing.T, *pipe)) {
	for _, d := range allDirections() {
		t.Run(d.String(), func(t *testing.T) {
			p := newPipe(t, d, nil)
			defer p.close()
			test(t, p)
		})
	}
}

func copyData(body []byte) []byte { return wire.Append(nil, wire.CopyData, body) }

func TestAMessageBelowTheThresholdDoesNotOvertakeOneThatWasFlushedHalfway(t *testing.T) {
	eachDirection(t, func(t *testing.T, p *pipe) {
		p.set("_threshold=100000")
		stream := slices.Concat(copyData(lines(1, 150_000)), copyData(lines(2, 40_000)))
		p.write(stream[:140_000])
		must(t, p.Flush())
		p.write(stream[140_000:])
		p.verify()
	})
}

func TestEndFrameMayBeCalledAnyNumberOfTimes(t *testing.T) {
	eachDirection(t, func(t *testing.T, p *pipe) {
		p.write(copyData(lines(1, 500)))
		for range 2000 {
			must(t, p.EndFrame())
		}
		p.write(copyData(lines(1, 500)))
		p.verify()
	})
}

func TestLargeMessagesThatGoPlainShowASlowLink(t *testing.T) {
	large := copyData(lines(1, 300_000))
	for _, d := range allDirections() {
		t.Run(d.String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				defer letPoolsExpire()
				p := newPipe(t, d, nil)
				defer p.close()
				p.encoder.adapter.effort = noEffort
				p.onWrite = func() { time.Sleep(100 * time.Millisecond) }
				p.write(slices.Repeat(large, 3))
				p.verify()
				p.write(large)
				if size := p.verify(); size > len(large)*2/3 {
					t.Errorf("%d bytes take %d", len(large), size)
				}
			})
		})
	}
}

func TestAFailedCopyLeavesNoHistoryBehindAQueryThatGoesPlain(t *testing.T) {
	secret := copyData(noise(1, 1000))
	sizeAfter := func(earlier []byte) int {
		p := newPipe(t, dataFrom(link.Client, defaultExtensions), nil)
		defer p.close()
		p.encoder.adapter.effort = noEffort
		p.write(earlier)
		p.verify()
		p.write(wire.Append(nil, wire.Query, lines(1, 3000)))
		p.verify()
		p.encoder.adapter.effort = noEffort
		p.write(secret)
		return p.verify()
	}
	if right, wrong := sizeAfter(secret), sizeAfter(copyData(noise(2, 1000))); right != wrong {
		t.Errorf("a COPY takes %d bytes after the same one, and %d after another", right, wrong)
	}
}
