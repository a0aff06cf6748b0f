package rows

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/pgpress/pgpress/internal/columns"
	"github.com/pgpress/pgpress/internal/wire"
)

var corpus = flag.String("corpus", "", "a folder of replies, named TABLE.text.zst, TABLE.binary.zst and TABLE.copy.zst")

// A reply is rows as they are cut for columns and for the standard format.
type reply struct {
	name              string
	columns, standard []wire.Segment
}

func newReply(name string, rows []byte) reply {
	return reply{name, segments(rows, asAsked), segments(rows, every(64<<10))}
}

var replyKinds = []string{"text", "binary", "copy", "copy-from"}

// readCorpus returns the replies of one kind. COPY FROM is a flush after each 8 KiB.
func readCorpus(b *testing.B, kind string) (replies []reply) {
	if *corpus == "" {
		b.Skip("needs -corpus")
	}
	suffix := "." + strings.TrimSuffix(kind, "-from") + ".zst"
	paths, _ := filepath.Glob(filepath.Join(*corpus, "*"+suffix))
	if len(paths) == 0 {
		b.Fatalf("%s has no file *%s", *corpus, suffix)
	}
	for _, path := range paths {
		messages, err := os.ReadFile(path)
		if err == nil {
			messages, err = zstd.DecodeTo(nil, messages)
		}
		if err != nil {
			b.Fatal(err)
		}
		r := newReply(strings.TrimSuffix(filepath.Base(path), suffix), onlyRows(messages))
		if kind == "copy-from" {
			r.columns = segments(copyData(bodies(onlyRows(messages)), 8<<10), every(wire.HeaderSize+8<<10))
			r.standard = r.columns
		}
		replies = append(replies, r)
	}
	return replies
}

// A result compares columns with the standard format.
type result struct {
	bytes, writing, reading float64 // ratios of size and of speed
	writingMBs, readingMBs  float64
}

// measure takes the best of some rounds, in which the two formats take turns.
func (r reply) measure(b *testing.B) result {
	const rounds = 9
	batches, blocks := encode(b, r.columns), standard(b, r.standard)
	room := make([]byte, 0, 2*MaxBatch)
	tasks := [...]func(){
		func() {
			var e Encoder
			for _, s := range r.columns {
				_, _ = e.Append(room, columns.Effort{}, s)
			}
			e.Reset()
		},
		func() {
			e := zstdEncoder(64 << 10)
			for _, s := range r.standard {
				_, _ = e.Append(room, s.Bytes)
			}
			e.End(room)
		},
		func() {
			var d Decoder
			for _, batch := range batches {
				_, _ = d.Decode(room, batch)
			}
			d.Reset()
		},
		func() {
			d := zstdDecoder()
			for _, block := range blocks {
				_ = d.Drain(block, MaxBatch, func([]byte) {})
			}
			d.Reset()
		},
	}
	var best [len(tasks)]float64
	for round := range rounds {
		for i, task := range tasks {
			start := time.Now()
			task()
			if took := time.Since(start).Seconds(); round == 0 || took < best[i] {
				best[i] = took
			}
		}
	}
	megabytes := 0.0
	for _, s := range r.columns {
		megabytes += float64(len(s.Bytes)) / 1e6
	}
	return result{
		bytes:   float64(roundTrip(b, r.columns)) / float64(wireSize(blocks)),
		writing: best[1] / best[0], reading: best[3] / best[2],
		writingMBs: megabytes / best[0], readingMBs: megabytes / best[2],
	}
}

func (r result) String() string {
	return fmt.Sprintf("bytes %.3f  writing %.2f (%4.0f MB/s)  reading %.2f (%4.0f MB/s)", r.bytes, r.writing, r.writingMBs, r.reading, r.readingMBs)
}

// BenchmarkCorpus reports geometric means against the standard format. Like the other
// benchmarks here, it does its own timing and is meant for -benchtime 1x.
func BenchmarkCorpus(b *testing.B) {
	for _, kind := range replyKinds {
		b.Run(kind, func(b *testing.B) {
			replies := readCorpus(b, kind)
			bytes, writing, reading := 1.0, 1.0, 1.0
			for _, r := range replies {
				m := r.measure(b)
				fmt.Printf("%-10s %-20s %v\n", kind, r.name, m)
				bytes *= m.bytes
				writing *= m.writing
				reading *= m.reading
			}
			root := 1 / float64(len(replies))
			b.ReportMetric(math.Pow(bytes, root), "bytes")
			b.ReportMetric(math.Pow(writing, root), "writing")
			b.ReportMetric(math.Pow(reading, root), "reading")
		})
	}
}

func BenchmarkAwkwardRows(b *testing.B) {
	for name, messages := range awkward(4 << 20) {
		r := newReply(name, messages)
		writer, reader := memoryFor(b, r.columns)
		fmt.Printf("%-22s %v  held %4d and %4d KiB\n", name, r.measure(b), writer>>10, reader>>10)
	}
}
