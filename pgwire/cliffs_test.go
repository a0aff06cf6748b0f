package pgwire_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgpress/pgpress/internal/testkit/sample"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
)

// These tests have ordinary inputs on which a codec that guesses wrong sends several times the bytes.

func TestLongRepeatsCostLittleMoreThanUnderZstd(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 1))
	list := func(item func() []byte) string { return string(sample.Repeat(1000, ",", item)) }
	integers, floats := list(func() []byte { return sample.Text("%d", int32(r.Uint32())) }), list(func() []byte { return sample.Text("%.6f", r.Float64()) })
	period := strings.Split(integers, ",")
	for name, c := range map[string]struct {
		rows  int
		value func(i int) string
	}{
		"one array with another end":  {600, func(i int) string { return fmt.Sprintf("{%s,%d}", integers, i) }},
		"one vector with another end": {600, func(i int) string { return fmt.Sprintf("[%s,%d.5]", floats, i) }},
		"a long period":               {100_000, func(i int) string { return period[i%len(period)] }},
		"binary arrays of text": {20_000, func(int) string {
			count := 1 + r.IntN(6)
			array, _ := binary.Append(nil, binary.BigEndian, []int32{1, 0, 25, int32(count), 1})
			for range count {
				word := sample.Word(r.IntN(1 + r.IntN(3000)))
				array = append(binary.BigEndian.AppendUint32(array, uint32(len(word))), word...)
			}
			return string(array)
		}},
	} {
		var rows, lines []byte
		for i := range c.rows {
			value := c.value(i)
			rows, lines = append(rows, dataRow(value)...), append(lines, copyData([]byte(value+"\n"))...)
		}
		replies := [][]byte{rows}
		if !strings.HasPrefix(name, "binary") {
			replies = append(replies, append(msg('H', "\x00\x00\x01\x00\x00"), lines...))
		}
		for _, reply := range replies {
			turns := talk{request("q"), append(reply, ready...)}
			got, standard := defaultMode.sizeOf(t, nil, turns), dataMode.sizeOf(t, nil, turns)
			if t.Logf("%s: %d against %d", name, got, standard); got > standard*13/10 {
				t.Errorf("%s takes %d bytes, and %d in the standard format", name, got, standard)
			}
		}
	}
}

// readings returns lines of a time and 14 numbers, each spelled by a function.
func readings(delimiter, end string, spell func(row int, field string) string) (data []byte) {
	r := rand.New(rand.NewPCG(1, 1))
	for row := range 5000 {
		line := []string{spell(row, fmt.Sprintf("%02d:%02d", row/60%24, row%60))}
		for column := range 14 {
			line = append(line, spell(row, fmt.Sprintf("%d.%d", 10*column+row/500, r.IntN(4))))
		}
		data = append(data, strings.Join(line, delimiter)+end...)
	}
	return data
}

func copyIn(options string, data []byte, size int) talk {
	var pieces []byte
	for piece := range slices.Chunk(data, size) {
		pieces = append(pieces, copyData(piece)...)
	}
	return talk{request("COPY t FROM STDIN %s", options), msg('G', "\x00\x00\x0f"+strings.Repeat("\x00", 30)), append(pieces, msg('c', "")...)}
}

func TestCopyInAnyDialectSavesWhatTheCleanFormSaves(t *testing.T) {
	t.Parallel()
	asIs := func(_ int, field string) string { return field }
	once := func(odd string) func(int, string) string {
		return func(row int, field string) string {
			if row == 100 && strings.HasPrefix(field, "20.") {
				return odd
			}
			return field
		}
	}
	clean := defaultMode.sizeOf(t, nil, copyIn("", readings("\t", "\n", asIs), 8192))
	for options, data := range map[string][]byte{
		`DELIMITER E'\x01'`:           readings("\x01", "\n", asIs),
		`(FORMAT csv, DELIMITER ';')`: readings(";", "\r\n", func(_ int, field string) string { return strings.Replace(field, ".", ",", 1) }),
		`CSV ESCAPE '\'`:              readings(",", "\n", once(`"12\""`)),
		`DELIMITER '|'`:               readings("|", "\n", once(`12"`)),
		`CSV HEADER`:                  append([]byte("\ufefftime"+strings.Repeat(",reading", 14)+"\n"), readings(",", "\n", once("\"two\nlines\""))...),
		`CSV`:                         readings(",", "\n", func(_ int, field string) string { return `"` + field + `"` }),
		`(FORMAT csv, DELIMITER ' ')`: readings(" ", "\r", asIs),
	} {
		for _, stated := range []string{options, "-- by a function"} {
			got := defaultMode.sizeOf(t, nil, copyIn(stated, data, 8192))
			if t.Logf("%s: %d against %d", options, got, clean); got > clean*5/4 {
				t.Errorf("%s, stated as %q: %d bytes, and %d for the clean form", options, stated, got, clean)
			}
		}
	}
}

func TestABinaryCopyMayPauseInsideARow(t *testing.T) {
	data := append([]byte("PGCOPY\n\xff\r\n"), make([]byte, 9)...)
	for line := range bytes.Lines(readings(",", "\n", func(_ int, field string) string { return field })) {
		data = append(data, dataRow(strings.Split(string(line), ",")...)[wire.HeaderSize:]...)
	}
	turns := copyIn("BINARY", data, 8187)
	size := func(pause time.Duration) (size int) {
		inBubble(t, func(t *testing.T) {
			p := newMemoryPair(t, defaultMode, nil)
			defer p.close()
			size = p.carry(t, talk{turns[0], turns[1], turns[2][:5*8192]})
			time.Sleep(pause)
			size += p.carry(t, talk{turns[2][5*8192:]})
		})
		return size
	}
	if paused, steady := size(8*time.Second), size(0); paused > steady*11/10 {
		t.Errorf("%d bytes with a pause, and %d without", paused, steady)
	}
}

func TestPagesShareStateUntilTheCursorIsIdle(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		budget := pgwire.NewBudget(1 << 30)
		p := newMemoryPair(t, defaultMode, budget)
		defer p.close()
		var rows []byte
		for i := range 100 {
			rows = append(rows, dataRow(sample.Word(i), sample.Word(i+100))...)
		}
		page := talk{request("FETCH 100 FROM c"), slices.Concat(rows, msg('C', "FETCH 100\x00"), ready)}
		first, second, busy := p.carry(t, page), p.carry(t, page), budget.Stats().InUse
		time.Sleep(7 * time.Second)
		if idle := budget.Stats().InUse; second > first/3 || idle >= busy {
			t.Errorf("the pages take %d and %d bytes; the ends hold %d bytes, and then %d", first, second, busy, idle)
		}
		p.carry(t, page)
	})
}
