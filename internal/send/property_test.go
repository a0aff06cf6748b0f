package send

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/resource"
	"github.com/pgpress/pgpress/internal/testkit/property"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

// Each case is long, so there are few unless -rapid.checks asks for more.
func init() {
	if err := flag.Set("rapid.checks", "6"); err != nil {
		panic(err)
	}
}

// The tests of pgwire cover what a user can choose. This one adds what the clock and
// other connections decide: the effort, the room in the budget and the idle timer.
func TestAnyStreamArrivesWhateverTheEffortAndTheMemory(t *testing.T) {
	for _, d := range allDirections() {
		t.Run(d.String(), func(t *testing.T) {
			property.Check(t, func(t *rapid.T) {
				// The clock stands still, so only the test changes the effort.
				rapid.SyncTest(t, func(t *rapid.T) { anyStreamArrives(t, d) })
			})
		})
	}
}

func anyStreamArrives(t *rapid.T, d direction) {
	const limit = 32 << 20
	defer letPoolsExpire()
	memory := resource.NewBudget(limit)
	p := newPipe(t, d, memory)
	defer p.close()
	var taken int // of the budget, by other connections
	holdsNothing := func() {
		if held := int(memory.Counts().InUse) - taken; held != 0 {
			t.Fatalf("the sender still has %d bytes of the budget", held)
		}
	}
	disturb := func() {
		switch rapid.SampledFrom([]string{"nothing", "effort", "memory", "timer"}).Draw(t, "change") {
		case "effort":
			p.encoder.adapter.effort = effort(rapid.IntRange(int(noEffort), int(highEffort)).Draw(t, "effort"))
		case "memory":
			memory.Release(taken)
			room := rapid.SampledFrom([]int{0, 3 << 20, limit}).Draw(t, "room")
			taken = max(limit-int(memory.Counts().InUse)-room, 0)
			memory.Reserve(taken)
		case "timer":
			p.encoder.release()
			holdsNothing()
		}
	}
	p.onWrite = disturb
	interrupt := func(t *rapid.T) {
		switch rapid.SampledFrom([]string{"nothing", "flush", "end", "set"}).Draw(t, "call") {
		case "flush":
			must(t, p.Flush())
		case "end":
			must(t, p.EndFrame())
		case "set":
			p.set(drawSetting(t, d))
		}
		disturb()
	}
	write := func(t *rapid.T) {
		stream := drawStream(t, d)
		for range rapid.IntRange(0, 2).Draw(t, "cuts") {
			cut := len(stream) * rapid.IntRange(0, 20).Draw(t, "twentieths") / 20
			p.write(stream[:cut])
			stream = stream[cut:]
			interrupt(t)
		}
		p.write(stream)
	}
	t.Repeat(map[string]func(*rapid.T){"write": write, "interrupt": interrupt, "verify": func(*rapid.T) { p.verify() }})
	p.verify()
	p.close()
	holdsNothing()
}

var material = slices.Concat(lines(1, 150_000), noise(1, 100_000), make([]byte, 50_000), lines(2, 150_000))

func drawStream(t *rapid.T, d direction) (stream []byte) {
	types := "DDDDddT12cCENSAWZZ"
	if d.from == link.Client {
		types = "dddddcfQPBESH"
	}
	for range rapid.IntRange(1, 4).Draw(t, "messages") {
		typ := rapid.SampledFrom([]byte(types)).Draw(t, "type")
		most := rapid.SampledFrom([]int{10, 120, 120, 3000, 3000, 40_000, 40_000, 300_000}).Draw(t, "most")
		size := most - rapid.IntRange(0, most).Draw(t, "less")
		switch {
		case typ == wire.ReadyForQuery:
			stream = wire.Append(stream, typ, []byte{rapid.SampledFrom([]byte("IT")).Draw(t, "status")})
		case (typ == wire.DataRow || typ == wire.CopyData) && rapid.Bool().Draw(t, "real"):
			stream = append(stream, rowsOf(typ, material[:size/2])...)
		default:
			stream = wire.Append(stream, typ, material[rapid.IntRange(0, 150_000).Draw(t, "from"):][:size])
		}
	}
	return stream
}

func drawSetting(t *rapid.T, d direction) string {
	choices := []string{
		"_threshold=100000", "_threshold=0", "_threshold=100", "=none", "=zstd", "=zstd:4", "=zstd:-1",
		"_number_messages=0", "_number_messages=3", "_number_messages=500", "_transaction_frame=on", "_transaction_frame=off",
	}
	if d.terms.Format == negotiate.CompressedMessages {
		choices = append(choices, "=lz4", "="+d.algorithm.String()+":3")
	}
	return rapid.SampledFrom(choices).Draw(t, "setting")
}
