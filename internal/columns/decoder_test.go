package columns

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/wire"
)

// batch builds a batch from the varints of its head, and its other sections.
// A byte below 128 is a varint too.
func batch(head []uint64, low, high, text string) []byte {
	var encoded, body []byte
	for _, n := range head {
		encoded = binary.AppendUvarint(encoded, n)
	}
	for _, size := range []int{len(encoded), len(low), len(high)} {
		body = binary.AppendUvarint(body, uint64(size))
	}
	return wire.Append(nil, typeBatch, append(append(body, encoded...), low+high+text...))
}

// column builds a batch of DataRows with one column.
func column(rows, nulls uint64, values []uint64, low, high, text string) []byte {
	return batch(append([]uint64{0, 'D', rows, 1, nulls}, values...), low, high, text)
}

// TestExampleOfTheSpecification keeps the format from changing unnoticed.
func TestExampleOfTheSpecification(t *testing.T) {
	const example = "\xff\x00\x00\x00\x24\x15\x01\x03" +
		"\x00D\x04\x02" + "\x00\x02\x00\x00\x10\x0e\x02" + "\x01\x06\x04\x00\x02\x00\x00\x01\x14\x05" +
		"\x04" + "\x02\x00\x09" + "user"
	rows := []row{textRow("7", "user20"), textRow("8", "user10"), {[]byte("9"), nil}, textRow("10", "user55")}
	mustDecode(t, newDecoder(), stored([]byte(example)), dataRows(rows))
}

var restart = wire.Append(nil, typeLiteral, nil)

func TestCorruptInputIsRefused(t *testing.T) {
	type head = []uint64
	one := column(1, 0, head{0, 0, 2}, "", "", "x")
	oneRow := dataRows([]row{textRow("x")})
	long := strings.Repeat("x", 1000)

	for _, test := range []struct {
		inner []byte
		want  string
	}{
		{[]byte("D\x00\x00\x00\x03"), "invalid length 3"},
		{[]byte("D\x00"), "ends inside a header or a batch"},
		{one[:len(one)-1], "ends inside a header or a batch"},
		{wire.Append(nil, typeBatch, nil), "has 0 bytes"},
		{wire.AppendHeader(nil, typeBatch, maxBatch+1), "has 131073 bytes"},
		{slices.Concat(restart, one), "goes on after a restart"},
		{wire.Append(nil, typeBatch, []byte{0x80}), "varint"},
		{batch(head{3}, "", "", ""), "unknown layout"},
		{batch(head{0, 'D', 0, 1}, "", "", ""), "0 rows"},
		{batch(head{0, 'D', 1, 0}, "", "", ""), "0 columns"},
		{batch(head{0, 'D', maxBatch, maxBatch}, "", "", ""), "131072 rows of 131072"},
		{column(1<<40, 0, nil, "", "", ""), "count 1099511627776"},
		{column(1, 2, nil, "", "", ""), "count 2"},
		{column(2, 1, nil, "\x03", "", ""), "bitmap"},
		{column(2, 1, nil, "\x04", "", ""), "bitmap"},
		{column(1, 0, head{8}, "", "", ""), "coding 8"},
		{column(1, 0, head{7, 1, 7}, "", "", ""), "coding 7"},
		{column(1, 0, head{6, 0, 0, 6}, "", "", ""), "coding 6"},
		{column(1, 0, head{0, 9}, "", "", ""), "unknown form"},
		{column(1, 0, head{0, 0, 4}, "", "", "x"), "ends too soon"},
		{column(1, 0, head{0, 0, 2}, "", "", "xy"), "left over"},
		{column(1, 0, head{1, 9}, "", "", ""), "count 9"},
		{column(1, 0, head{2, 0, 36, 0, 0}, "", "", ""), "scale 18"},
		{column(1, 0, head{3, ' ', 0, 0, 1}, "", "", ""), "timestamp is out of range"},
		{column(1, 0, head{4, 1, 0, 4}, "x", "", ""), "do not add up"},
		{column(1, 0, head{5}, "short", "", ""), "ends too soon"},
		{column(1, 0, head{7, 0}, "", "", ""), "dictionary is empty"},
		{column(1, 0, head{7, 1, 0, 0, 0, 0, 2}, "", "", ""), "none numbered 1"},
		{column(2, 0, head{7, 2, 0, 1, 0, 1000, 0, 0}, "", "\x00\x01", long), "does not use"},
		{batch(head{2, 0, 4, 0, 0, '\t', 0, 1, 1, 1}, "", "", ""), "shorter than its header"},
		{batch(head{2, 0, 6, 0, 0, '\t', 0, 1, 1, 1}, "", "", ""), "more text"},
		{batch(head{2, 4, 0, 0, '\t', 0, 1, 1, 1}, "", "", ""), "ends too soon"},

		// Bombs.
		{column(maxBatch, maxBatch, nil, "", "", ""), "more than the limit"},
		{column(1, 0, head{0, 0, 1}, "", "", ""), "more than the limit"},
		{column(maxBatch, 0, head{1, 8, 0, 0}, "", "", ""), "more than the limit"},
		{column(maxBatch, 0, head{2, 0, 0, 0, 1 << 62}, "", "", ""), "more than the limit"},
		{column(1000, 0, head{3, 0, 1000, 0, 0}, "", "", long), "more than the limit"},
		{column(1000, 0, head{6, 1000, 0, 0, 0, 0}, "", "", long), "more than the limit"},
		{column(maxBatch, 0, head{7, 1, 0, 0, 2 * 40000, 0, 0}, "", "", strings.Repeat(long, 40)), "more than the limit"},
	} {
		d := newDecoder()
		plain, err := decode(d, stored(test.inner))
		if !errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), test.want) || len(plain) > 0 {
			t.Errorf("%.40q: %d bytes and the error %v, want %q", test.inner, len(plain), err, test.want)
		}
		d.Reset()
		mustDecode(t, d, stored(one), oneRow)
	}
}

func TestOneRestartAtMost(t *testing.T) {
	if _, err := decode(newDecoder(), bytes.Repeat(stored(restart), 2)); !errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestManyBatchesComeOneAtATime(t *testing.T) {
	const rows, batches = 11000, 200
	frame := encode(t, zstdEncoder(window), nil, [][]byte{bytes.Repeat(column(rows, rows, nil, "", "", ""), batches)})
	total := 0
	err := drain(newDecoder(), frame, func(plain []byte) {
		if total += len(plain); len(plain) > maxBatch {
			t.Fatalf("one call returned %d bytes", len(plain))
		}
	})
	if want := batches * rows * len(dataRows([]row{{nil}})); err != nil || total != want {
		t.Errorf("got %d bytes and %v, want %d", total, err, want)
	}
}

func TestCutBatchIsInBlock(t *testing.T) {
	inner, _ := transposed(dataRows(generate(30, order)))
	for size := 1; size <= len(inner); size++ {
		frame, d := stored(inner[:size]), newDecoder()
		if _, err := decode(d, frame[:len(frame)-3]); err != nil || d.InBlock() != (size < len(inner)) {
			t.Fatalf("after %d of %d bytes: InBlock = %t, error %v", size, len(inner), d.InBlock(), err)
		}
		d.Reset()
	}
}
