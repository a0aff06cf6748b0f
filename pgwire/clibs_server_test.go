//go:build clibs

package pgwire_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/testkit/clib"
	"github.com/pgpress/pgpress/internal/testkit/property"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

var (
	clibData         = clibMode{negotiate.CompressedData, "zstd"}
	clibMessagesZstd = clibMode{negotiate.CompressedMessages, "zstd"}
	clibMessagesLZ4  = clibMode{negotiate.CompressedMessages, "lz4"}
	clibModes        = []clibMode{clibData, clibMessagesZstd, clibMessagesLZ4}
)

func TestLibpqReadsEveryLevel(t *testing.T) {
	for format, methods := range map[negotiate.Format][]string{
		negotiate.CompressedData: {"zstd:-5", "zstd", "zstd:6", "zstd:9", "zstd:12", "zstd:22"},
		negotiate.CompressedMessages: {
			"zstd:-5", "zstd", "zstd:6", "zstd:9", "zstd:12", "zstd:22", "zstd:long", "lz4", "lz4:3", "lz4:12",
		},
	} {
		for _, method := range methods {
			mode := clibMode{format, method}
			t.Run(mode.String(), func(t *testing.T) {
				text := clibText(1, 70_000)
				noise := clibNoise(1, 70_000)
				libpq := clibServe(t, mode, func(s *clibServer) {
					s.query('I', clibRows(2000, 70)...)
					s.query('I', text, noise, text[:9000], noise[:9000], make([]byte, 140_000))
					s.query('I', clibRows(3, 70)...)
				})
				if first := libpq.Wrappers()[0]; first.Payload > first.Output*2/3 {
					t.Errorf("%d bytes of rows took %d", first.Output, first.Payload)
				}
			})
		}
	}
}

func TestLibpqReadsRowsOfAnySize(t *testing.T) {
	for _, mode := range clibModes {
		t.Run(mode.String(), func(t *testing.T) {
			clibServe(t, mode, func(s *clibServer) {
				// The next row's header falls on every side of a segment's end.
				for _, segment := range []int{64 << 10, 128 << 10} {
					noise := clibNoise(segment, segment)
					for short := range 48 {
						s.query('I', noise[short:], nil, noise[:200])
					}
				}
				s.query('I', clibNoise(0, 1<<20))
				s.query('I', bytes.Repeat(clibText(0, 1<<10), 16<<10+1)) // over a wrapper's limit
			})
		})
	}
}

func TestLibpqReadsAnyNumberOfMessagesInAWrapper(t *testing.T) {
	const rows = 4500
	for _, mode := range clibModes {
		for _, number := range []int{1, 2, 3, 2000} {
			t.Run(fmt.Sprint(mode, "/", number), func(t *testing.T) {
				libpq := clibServe(t, mode, func(s *clibServer) {
					s.set(clibNumberMessages, number)
					s.query('I', clibRows(rows, 20)...)
				})
				compressed := 0
				largest := 0
				for _, w := range libpq.Wrappers() {
					compressed += strings.Count(w.Completed, "D")
					largest = max(largest, len(w.Completed))
				}
				if compressed != rows || largest != number {
					t.Errorf("%d rows were compressed, and up to %d messages in a wrapper", compressed, largest)
				}
			})
		}
	}
}

func TestLibpqSeesFramesEnd(t *testing.T) {
	const (
		eachReply       = "T z[D] C z[]$ Z T z[D] C z[]$ Z T z[D] C z[]$ Z"
		eachTransaction = "z[TD] C Z z[TD] C z[]$ Z z[TD] C z[]$ Z"
		never           = "z[TD] C Z z[TD] C Z z[TD] C Z"
	)
	for _, tt := range []struct {
		mode    clibMode
		framing bool
		shape   string
	}{
		{clibData, false, eachReply},
		{clibData, true, eachReply},
		{clibMessagesZstd, false, never},
		{clibMessagesZstd, true, eachTransaction},
		{clibMessagesLZ4, false, never},
		{clibMessagesLZ4, true, eachTransaction},
	} {
		t.Run(fmt.Sprint(tt.mode, "/", tt.framing), func(t *testing.T) {
			clibWantShape(t, clibServe(t, tt.mode, func(s *clibServer) {
				s.set(clibThreshold, 0)
				s.set(clibFraming, tt.framing)
				for _, status := range []byte("TII") {
					s.query(status, []byte("1"))
				}
			}), tt.shape)
		})
	}
}

func TestLibpqFollowsASwitchMadeWhileIdle(t *testing.T) {
	libpq := clibServe(t, clibMessagesZstd, func(s *clibServer) {
		for _, method := range []string{"zstd", "lz4", "none", "zstd:9", "zstd"} {
			s.set(clibMethod, method)
			s.put('A', clibText(0, 500))
			s.flush()
			s.query('I', clibText(0, 500))
		}
	})
	clibWantShape(t, libpq, "A z[TD] C Z A z[]$ z[TD] C Z A z[]$ T D C Z A z[TD] C Z A z[]$ z[TD] C Z")
	var algorithms []byte
	for _, w := range libpq.Wrappers() {
		algorithms = append(algorithms, w.Algorithm)
	}
	if want := []byte{clib.Zstd, clib.Zstd, clib.LZ4, clib.LZ4, clib.Zstd, clib.Zstd, clib.Zstd}; !bytes.Equal(algorithms, want) {
		t.Errorf("the wrappers' algorithms are %v, want %v", algorithms, want)
	}
}

func TestLibpqReadsTheLateEndOfAnIdleFrame(t *testing.T) {
	for _, mode := range []clibMode{clibMessagesZstd, clibMessagesLZ4} {
		t.Run(mode.String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				clibWantShape(t, clibServe(t, mode, func(s *clibServer) {
					s.query('I', clibText(0, 500))
					time.Sleep(time.Minute)
					s.query('I', clibText(0, 500))
				}), "z[TD] C Z z[TD] C Z") // The end and the next frame share a wrapper.
				time.Sleep(time.Minute) // The pools' timers must not die with the bubble.
			})
		})
	}
}

func clibDrawBody(t *rapid.T, most int) []byte {
	size := rapid.OneOf(rapid.IntRange(0, 200), rapid.IntRange(0, most)).Draw(t, "size")
	if rapid.Bool().Draw(t, "noise") {
		return clibNoise(size, size)
	}
	return clibText(size%3, size)
}

func TestLibpqReadsAnySequence(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		mode := rapid.SampledFrom(clibModes).Draw(t, "mode")
		methods := []string{"none", "zstd", "zstd:-1"}
		if mode.format == negotiate.CompressedMessages {
			methods = append(methods, "lz4", "lz4:4")
		}
		clibServe(t, mode, func(s *clibServer) {
			idle := true
			reply := func() {
				if idle {
					s.libpq.Sent("Q")
				}
				idle = false
			}
			putOneOf := func(t *rapid.T, types string, most int) {
				s.put(rapid.SampledFrom([]byte(types)).Draw(t, "type"), clibDrawBody(t, most))
			}
			t.Repeat(map[string]func(*rapid.T){
				"row":         func(t *rapid.T) { reply(); putOneOf(t, "Dd", 140_000) },
				"other":       func(t *rapid.T) { reply(); putOneOf(t, "12TtnsCHc", 1000) },
				"unsolicited": func(t *rapid.T) { putOneOf(t, "ANSE", 1000) },
				"ready": func(t *rapid.T) {
					reply()
					s.ready(rapid.SampledFrom([]byte("ITE")).Draw(t, "status"))
					idle = true
				},
				"flush":     func(*rapid.T) { s.flush() },
				"end frame": func(*rapid.T) { s.check(s.out.EndFrame()) },
				"method":    func(t *rapid.T) { s.set(clibMethod, rapid.SampledFrom(methods).Draw(t, "method")) },
				"threshold": func(t *rapid.T) { s.set(clibThreshold, rapid.IntRange(0, 200_000).Draw(t, "bytes")) },
				"number":    func(t *rapid.T) { s.set(clibNumberMessages, rapid.IntRange(0, 4).Draw(t, "messages")) },
				"framing":   func(t *rapid.T) { s.set(clibFraming, rapid.Bool().Draw(t, "on")) },
			})
		})
	})
}

// A wrapped server's Writes cut messages anywhere, and without a linger each
// one is flushed.
func TestLibpqReadsAWrappedServer(t *testing.T) {
	result := clib.Message('T', clibText(0, 30))
	for _, row := range append(clibRows(300, 70), clibNoise(0, 150_000), clibText(0, 150_000)) {
		result = append(result, clib.Message('D', row)...)
	}
	ready := clib.Message('Z', []byte("I"))
	authenticated := clib.Message('R', make([]byte, 4))
	reply := slices.Concat(result, clib.Message('C', []byte{0}), ready)

	for _, mode := range clibModes {
		for _, size := range []int{101, 8192, 1 << 20} {
			t.Run(fmt.Sprint(mode, "/", size), func(t *testing.T) {
				libpq := clibFormats[mode.format].newClient()
				defer libpq.Close()
				raw := replayConn{bytes.NewReader(replayEncode(t, mode.startup())), libpq}
				conn := pgwire.Server(raw, &pgwire.Config{Settings: guc.Default(), Linger: -1})
				defer conn.Close()
				replayReadStartup(t, conn)
				libpq.Sent("QQ")
				clibWrite(t, conn, size, authenticated, ready, reply, reply)

				replayCheck(t, libpq.Close())
				clibEqual(t, libpq.Plain(), slices.Concat(authenticated, clibAcknowledgement(mode.format), ready, reply, reply))
				clibCheckWrappers(t, mode.format, libpq)
				if compressed := clibOutput(libpq); compressed < 2*300_000 {
					t.Errorf("only %d bytes were compressed", compressed)
				}
			})
		}
	}
}

// A parked frame goes on with the blocks of a fresh encoder, which the Go library does not promise.
func TestLibpqReadsAFrameThatSeveralEncodersWrote(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) })
		r := rand.New(rand.NewPCG(1, 2))
		for range 30 {
			libpq := clibServe(t, clibData, func(s *clibServer) {
				s.libpq.Sent("Q")
				for range 8 {
					s.set(clibMethod, fmt.Sprint("zstd:", []int{-1, 3, 6, 9, 19}[r.IntN(5)]))
					s.put('D', clibText(r.IntN(100), 300+r.IntN(5000)))
					s.put('D', bytes.Repeat(clibNoise(r.IntN(9), 1+r.IntN(9)), r.IntN(300)))
					s.put('D', clibNoise(r.IntN(9), r.IntN(300)))
					s.flush()
					time.Sleep(7 * time.Second)
				}
				s.ready('I')
			})
			if wrappers := len(libpq.Wrappers()); wrappers < 8 {
				t.Fatalf("the reply has %d wrappers", wrappers)
			}
		}
	})
}
