package rows

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/repeats"
	"github.com/pgpress/pgpress/internal/testkit/sample"
	"github.com/pgpress/pgpress/internal/wire"
)

var update = flag.Bool("update", false, "record the streams in testdata anew")

// recordings returns the inputs of the recorded streams.
func recordings() map[string][]wire.Segment {
	all := map[string][]wire.Segment{
		"related":     segments(dataRows.messages(1, 1500, sample.Related()...), every(8<<10)),
		"joined":      segments(dataRows.messages(1, 1200, sample.Joined(400, 24)...), asSent), // Its memories take each other's cells.
		"not-a-table": segments(wire.Append(nil, wire.DataRow, bytes.Repeat([]byte("no tuple "), 99)), every(500)),
	}
	for _, s := range sample.Columns {
		messages := dataRows.messages(1, 200, sample.WithOddValues(s.Value, 40))
		all["column-"+strings.ReplaceAll(s.Name, " ", "-")] = segments(messages, every(len(messages)/2))
	}
	for _, f := range []format{textCopy, csvCopy, binaryCopy} {
		messages := f.messages(1, 60, sample.Columns[0].Value, sample.Columns[9].Value, sample.Columns[14].Value, sample.Document)
		all["copy-to-"+f.name] = segments(messages, every(5000))
		all["copy-from-"+f.name] = segments(copyData(bodies(messages), 1300), every(900))
	}
	return all
}

// A recorded stream is the SHA-256 of its plain bytes, and then its batches.
func joinBatches(batches [][]byte) (stream []byte) {
	for _, batch := range batches {
		stream = append(binary.AppendUvarint(stream, uint64(len(batch))), batch...)
	}
	return stream
}

func splitBatches(stream []byte) (batches [][]byte) {
	for {
		size, n := binary.Uvarint(stream)
		if n <= 0 {
			return batches
		}
		end := n + int(min(size, uint64(len(stream)-n)))
		batches, stream = append(batches, stream[n:end]), stream[end:]
	}
}

func readRecording(t testing.TB, name string) (sum []byte, batches [][]byte) {
	file, err := os.ReadFile(filepath.Join("testdata", name+".bin"))
	if err != nil {
		t.Fatal(err)
	}
	return file[:sha256.Size], splitBatches(file[sha256.Size:])
}

// The encoder is free to change, but what it once wrote must stay readable.
func TestRecordedStreams(t *testing.T) {
	for name, cut := range recordings() {
		if *update {
			plain := sha256.New()
			for _, s := range cut {
				plain.Write(s.Bytes)
			}
			file := append(plain.Sum(nil), joinBatches(encode(t, cut))...)
			if err := os.WriteFile(filepath.Join("testdata", name+".bin"), file, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, batches := readRecording(t, name)
		plain, err := decode(batches)
		if sum := sha256.Sum256(plain); err != nil || !bytes.Equal(sum[:], want) {
			t.Errorf("%s decodes to other bytes than it once did; the error is %v", name, err)
		}
	}
}

// A forger writes batches that no Encoder would.
type forger struct{ columns.Writer }

// flags writes flags that have not been used before.
func (f *forger) flags(values ...bool) {
	for _, value := range values {
		f.Flag(new(columns.Flag), value)
	}
}

func forge(write func(*forger)) []byte {
	var f forger
	f.Begin(0, columns.Effort{})
	f.Restart(MaxBatch, 1)
	write(&f)
	batch, _ := f.Finish(nil)
	return batch
}

func TestBadBatchesAreRefusedWithTheCause(t *testing.T) {
	for cause, batch := range map[string][]byte{
		"bad header": nil,
		"count of rows less one is 9999": forge(func(f *forger) {
			f.flags(true, true) // a grid, with a new shape
			f.Count(0)
			f.Bool(false)
			f.Count(0)
			f.Count(0)
			f.flags(true) // whole
			f.Count(9999)
		}),
		"a grid has no shape": forge(func(f *forger) { f.flags(true, false) }),
		"a path leaves its 0 steps": forge(func(f *forger) {
			f.flags(false, true, false) // a path, with no new steps
			f.Count(1)
			f.List(new(columns.List), []int64{7})
		}),
		"envelope do not match": forge(func(f *forger) {
			f.flags(false, false, false, false, true, true, false) // an envelope, with a message of a new size
			f.Count(1)
			f.flags(false, false, false, true) // no more, and then a loose part
			f.Loose(repeats.AppendFixed(nil, []byte("more than one byte")))
			f.flags(false, false, false, false, false)
		}),
	} {
		if out, err := decode([][]byte{batch}); err == nil || !strings.Contains(err.Error(), cause) || len(out) > 0 {
			t.Errorf("got %d bytes and the error %v, want %q", len(out), err, cause)
		}
	}
}

// secret fills the memory that a Decoder borrows, and must never come out of it.
const secret = "\xa5SECRET\x5a"

var secretBatches [][]byte

// checkHostile decodes batches with memory that another connection has used.
func checkHostile(t *testing.T, batches [][]byte) {
	if secretBatches == nil {
		value := func(r *rand.Rand, _ int) []byte {
			return sample.Text("%s%s%s", secret, sample.Word(r.IntN(50)), secret)
		}
		secretBatches = encode(t, segments(dataRows.messages(1, 100, value, value), asSent))
	}
	if _, err := decode(secretBatches); err != nil {
		t.Fatal(err)
	}
	out, _ := decode(batches)
	if len(out) > MaxBatch*len(batches) {
		t.Fatalf("%d batches stand for %d bytes", len(batches), len(out))
	}
	if bytes.Contains(out, []byte(secret[:5])) {
		t.Fatal("the output has bytes of an earlier connection")
	}
}

func TestDamagedBatchesDoNoHarm(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for name := range recordings() {
		_, batches := readRecording(t, name)
		for range 60 {
			damaged := splitBatches(joinBatches(batches))
			batch := sample.Pick(r, damaged...)
			batch[r.IntN(min(len(batch), sample.Pick(r, 16, 64, 1<<20)))] ^= 1 << r.IntN(8)
			checkHostile(t, damaged)
		}
	}
}

func FuzzDecoder(f *testing.F) {
	for name := range recordings() {
		_, batches := readRecording(f, name)
		f.Add(joinBatches(batches[:min(len(batches), 3)]))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		if !bytes.Contains(stream, []byte(secret[:2])) {
			checkHostile(t, splitBatches(stream))
		}
	})
}

func FuzzRoundTrip(f *testing.F) {
	for _, s := range sample.Columns {
		f.Add(bodies(textCopy.messages(1, 20, s.Value)), uint8(0), uint16(300))
	}
	for _, format := range formats {
		f.Add(bodies(format.messages(1, 8, sample.Related()...)), uint8(1), uint16(50))
	}
	f.Fuzz(func(t *testing.T, data []byte, asCopy uint8, size uint16) {
		messages := copyData(data, int(size)+1)
		if asCopy%2 == 0 {
			messages = nil
			for line := range bytes.SplitSeq(data, []byte("\n")) {
				messages = wire.Append(messages, wire.DataRow, tuple(bytes.Split(line, []byte("\t"))))
			}
		}
		roundTrip(t, segments(messages, every(int(size)+1+wire.HeaderSize)))
	})
}
