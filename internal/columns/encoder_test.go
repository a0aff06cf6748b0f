package columns

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/pgpress/pgpress/internal/wire"
)

func TestShortResultsGoAsTheyAre(t *testing.T) {
	var stream []byte
	for _, rows := range []int{1, 10, 100, 500, 500} {
		stream = append(stream, dataRows(generate(rows, order))...)
		stream = wire.Append(stream, wire.ReadyForQuery, []byte{'I'})
	}
	for _, size := range []int{100, 8 << 10, segmentSize} {
		inner, err := decode(zstdDecoder(), encode(t, newEncoder(), nil, segments(stream, size)))
		if err != nil || !bytes.Equal(inner, stream) {
			t.Errorf("in segments of %d, zstd carries other bytes than the messages (%v)", size, err)
		}
	}
}

// digits are rows that a wide window makes larger, and columns hardly smaller.
func digits(i int, random *rand.Rand) row {
	return textRow(fmt.Sprintf("(%s,%s,%t,https://example.com/a/%d/x)",
		epoch.Add(time.Duration(i)*1234567*time.Microsecond).Format("2006-01-02 15:04:05.999999"),
		epoch.AddDate(0, 0, random.IntN(9000)).Format(time.DateOnly), i%7 == 0, random.IntN(100000)))
}

func TestRestartStaysInsideTheFrame(t *testing.T) {
	stream := dataRows(generate(6000, digits))
	z := zstdEncoder(window)
	e := NewEncoder(z)
	var frame []byte
	for _, segment := range segments(stream, 1500) { // too short for batches
		frame, _ = e.Append(frame, segment)
		e.gauge.harmful = true
	}
	if frame = e.End(frame); z.MaxWindow != window {
		t.Errorf("the window was left at %d", z.MaxWindow)
	}
	if n := bytes.Count(frame, frame[:4]); n != 2 {
		t.Fatalf("%d zstd frames, want 2", n)
	}
	d := newDecoder()
	var got []byte
	for i := range frame {
		plain, err := decode(d, frame[i:i+1])
		if got = append(got, plain...); err != nil || d.InFrame() != (i < len(frame)-1) {
			t.Fatalf("at byte %d of %d: InFrame = %t, error %v", i, len(frame), d.InFrame(), err)
		}
	}
	if !bytes.Equal(got, stream) {
		t.Error("the rows differ")
	}
}

func TestFramesStandAlone(t *testing.T) {
	e := newEncoder()
	for _, format := range formats {
		for part := range slices.Chunk(segments(format.write(generate(5000, order)), segmentSize), 3) {
			mustDecode(t, newDecoder(), encode(t, e, nil, part), slices.Concat(part...))
		}
	}
}

func TestNothingIsHeldBetweenFrames(t *testing.T) {
	e, d, stream := newEncoder(), newDecoder(), dataRows(generate(3000, order))
	mustDecode(t, d, encode(t, e, nil, segments(stream, segmentSize)), stream)
	if n := cap(e.judge.history.kept.B); n > 0 {
		t.Errorf("the encoder holds %d bytes", n)
	}
	if d.reader != nil || d.unread != nil {
		t.Error("the decoder holds memory")
	}
}
