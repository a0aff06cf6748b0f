package send

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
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

func TestAFailedCopyDoesNotChangeHowTheNextIsCut(t *testing.T) {
	next := rowsOf(wire.CopyData, lines(1, 300_000))
	sizeAfter := func(with negotiate.Extensions, earlier []byte) int {
		p := newPipe(t, dataFrom(link.Client, with), nil)
		defer p.close()
		p.write(earlier)
		p.verify()
		p.write(wire.Append(nil, wire.Query, []byte("COPY t FROM STDIN\x00")))
		p.verify()
		p.write(next)
		return p.verify()
	}
	for _, with := range []negotiate.Extensions{defaultExtensions, {Columns: true}} {
		if short, long := sizeAfter(with, copyData(lines(2, 20))), sizeAfter(with, copyData(lines(2, 2000))); short != long {
			t.Errorf("%+v: a COPY takes %d bytes after a short value, and %d after a long one", with, short, long)
		}
	}
}
