package pgwire_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

type shapeCase struct{ name, script, want string }

func checkShapes(t *testing.T, m mode, cases []shapeCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := newSender(t, m)
			s.script(c.script)
			sent := s.take()
			if got := shape(t, m, sent); got != c.want {
				t.Errorf("%s\n got %s\nwant %s", c.script, got, c.want)
			}
			s.verify(m, sent)
		})
	}
}

func TestShapesOfCompressedMessages(t *testing.T) {
	cases := []shapeCase{
		{"select 1", "G_threshold=0 T29 D7 C9 Z", "z[TD] C Z"},
		{"at the threshold", "T45 D45 C9 Z", "T D C Z"},
		{"above the threshold", "T45 D46 C9 Z", "z[TD] C Z"},
		{"the count restarts", "D200 D1 flush D1 C9 D200 N9 D1 Z", "z[DD] D C z[D] N D Z"},
		{"a high threshold holds little", "G_threshold=1MB D30000 D30000 D30000 D40000 D1000000 Z",
			"D D D D " + strings.Repeat("z[] ", 7) + "z[D] Z"},
		{"poolers see their messages", "G_threshold=0 11 S200 21 K200 n0 E200 A200 N200 Z", "z[1] S z[2] K z[n] E A N Z"},
		{"a limit on messages", "G_number_messages=2 T200 D1 D1 D1 D1 C9 Z", "z[TD] z[DD] z[D] C Z"},
		{"that limit does not prevent compression", "G_number_messages=1 T30 D30 D30 D30 C9 Z", "z[T] z[D] z[D] z[D] C Z"},
		{"that limit does not force it", "G_number_messages=1 T30 D30 C9 Z", "T D C Z"},
		{"transaction frames", "G_transaction_frame=on D200 C9 Zt D200 E9 Ze C9 Z C9 Z", "z[D] C Z z[D] E Z C z[]$ Z C Z"},
		{"data and end share a wrapper", "G_transaction_frame=on D200 s0 Z", "z[Ds]$ Z"},
		{"held messages are not listed", "G_transaction_frame=on D200 C9 30 Z", "z[D] C z[]$ 3 Z"},
		{"a new level ends the frame", "D200 C9 G=zstd:5 C9 D200 G=zstd:level=5 D200 Z", "z[D] C z[]$ C z[DD] Z"},
		{"none and back", "D200 G=none D200 G=lz4 D200 G=zstd D200 Z", "z[D]$ D z[D]$ z[D] Z"},
		{"an explicit end", "D200 end end D200 Z", "z[D]$ z[D] Z"},
		{"an end waits for a reply", "D200 Z end A9 flush N9 S9 C9 Z", "z[D] Z A N S z[]$ C Z"},
		{"a row spans wrappers", "T9 D300000 D9 Z", "z[T] z[] z[DD] Z"},
	}
	checkShapes(t, zstdMode, cases)
	checkShapes(t, lz4Mode, cases)
}

func TestShapesOfCompressedData(t *testing.T) {
	checkShapes(t, dataMode, []shapeCase{
		{"select 1", "T29 D7 C9 Z", "T D C Z"},
		{"only rows", "T200 D200 C9 H9 d200 d1 c0 C9 Zt D200 Z", "T z[D] C H z[dd] c C z[]$ Z z[D]$ Z"},
		{"a limit on messages", "G_number_messages=2 D50 D50 D50 C9 Z", "z[DD] z[D] C z[]$ Z"},
		{"none pauses", "D200 G=none D200 G=zstd:5 D200 C9 Z", "z[D] D z[D] C z[]$ Z"},
		{"an explicit end", "D200 end D200 Z end D200 Z", "z[D]$ D Z z[D]$ Z"},
		{"a row spans wrappers", "D150000 E9 Z", "z[] z[] z[D] E z[]$ Z"},
	})
}

func TestNothingIsWrappedBeforeTheAcknowledgement(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		var sent bytes.Buffer
		agreed := agree(t, m)
		out := pgwire.NewCompressWriter(pgwire.NewSocketWriter(&sent), agreed)
		must(t, out.PutMessage('D', prose(0, 500)))
		must(t, out.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'}))
		must(t, out.Flush())
		expect(t, &sent, msg('D', string(prose(0, 500))), msg('S', "pgpress.compression\x00"+agreed.Acknowledgement()+"\x00"), ready)
	})
}

func TestWithoutAnOfferNothingChanges(t *testing.T) {
	s := newSender(t, mode{offer: negotiate.Offer{Mode: negotiate.Off}})
	s.script("T200 D100000 end C9 Z")
	sameBytes(t, s.greeting, greeting)
	sameBytes(t, s.take(), s.plain)
}

func TestALevelAppliesFromTheNextFrame(t *testing.T) {
	sizes := map[string]int{}
	for _, script := range []string{"D200 D60000 Z", "D200 G=zstd:9 D60000 Z", "D200 flush D60000 Z", "G=zstd:9 D200 flush D60000 Z"} {
		s := newSender(t, dataMode)
		s.script(script)
		sizes[script] = len(s.take())
	}
	if midFrame := sizes["D200 G=zstd:9 D60000 Z"]; midFrame != sizes["D200 flush D60000 Z"] || midFrame == sizes["G=zstd:9 D200 flush D60000 Z"] {
		t.Errorf("sizes: %v", sizes)
	}
}

func TestAFullSegmentLeavesWithoutAFlush(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		s := newSender(t, m)
		s.script("D1")
		if !s.Pending() || s.wire.Len() > 0 {
			t.Error("a short row is not pending")
		}
		s.put('D', make([]byte, 128<<10))
		if s.wire.Len() == 0 {
			t.Error("128 KiB of zeros are held back")
		}
		s.take()
		if s.Pending() {
			t.Error("output is pending after a flush")
		}
	})
}

// A callLog is a Comm that is not a SocketWriter.
type callLog []string

func (l *callLog) PutMessage(typ byte, _ []byte) error { *l = append(*l, string(typ)); return nil }
func (l *callLog) Flush() error                        { *l = append(*l, "flush"); return nil }
func (l *callLog) EndFrame() error                     { *l = append(*l, "end"); return nil }

func TestOverAnyComm(t *testing.T) {
	var calls callLog
	s := &sender{t: t, CompressWriter: pgwire.NewCompressWriter(&calls, agree(t, zstdMode))}
	s.script("Z D200 E100000 end Z flush")
	if got := strings.Join(calls, " "); got != "S Z z E z end Z flush" {
		t.Errorf("got %s", got)
	}
}

// The pooler reads only outer headers and the status in ReadyForQuery.
func TestAPoolerHandsTransactionsToDifferentClients(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		m := r.mode
		s := newSender(t, m, setFraming+"=on")
		var want [3][]byte
		for turn := range 7 {
			s.plain = nil
			s.script(fmt.Sprintf("C5 Zt T30 D%d D900 C9 Zt D900 C9 Z", 1000*turn))
			want[turn%3] = append(want[turn%3], s.plain...)
		}
		var handed [3][]byte
		turn := 0
		for typ, body, rest, ok := wire.Cut(s.take()); ok; typ, body, rest, ok = wire.Cut(rest) {
			handed[turn%3] = wire.Append(handed[turn%3], typ, body)
			if typ == 'Z' && body[0] == 'I' {
				turn++
			}
		}
		for client := range handed {
			s.plain = want[client]
			if len(handed[client]) > len(s.plain)/2 {
				t.Errorf("client %d got %d bytes for %d", client, len(handed[client]), len(s.plain))
			}
			s.verify(m, handed[client])
		}
	}, toClient, rowsOnly)
}

func TestWrappersAsMessages(t *testing.T) {
	for want, m := range map[string]pgproto3.BackendMessage{
		"z\x00\x00\x00\x07\x01\x00\x00":           &pgwire.CompressedData{Payload: []byte{1, 0, 0}},
		"z\x00\x00\x00\x0b\x03TD\x00\x01\x00\x00": &pgwire.CompressedMessages{Algorithm: 3, Types: []byte("TD"), Payload: []byte{1, 0, 0}},
	} {
		for range 2 {
			got, err := m.Encode(nil)
			must(t, err)
			sameBytes(t, got, []byte(want))
			must(t, m.Decode(got[wire.HeaderSize:]))
		}
		if m.Decode(nil) == nil {
			t.Errorf("%T takes an empty body", m)
		}
	}
}

func TestAReplyJustOverTheThresholdDoesNotGrow(t *testing.T) {
	token := base64.StdEncoding.AppendEncode(nil, noise(0, 90))
	for name, rows := range map[string]table{"a token": {{token}}, "six columns": orders(1, 1)} {
		t.Run(name, func(t *testing.T) {
			eachRoute(t, func(t *testing.T, r route) {
				reply := slices.Concat(rows.dataRows(), msg('C', "SELECT 1\x00"), ready)
				sent := r.sent(t, reply)
				r.accepts(t, bytes.NewReader(sent), bounds{}, reply)
				if len(sent) > len(reply) {
					t.Errorf("%d bytes grow to %d", len(reply), len(sent))
				}
			}, toClient, rowsOnly)
		})
	}
}

func TestShortRepliesBeginAFrameThatLasts(t *testing.T) {
	reply := slices.Concat(copyData(noise(0, 120)), ready)
	eachRoute(t, func(t *testing.T, r route) {
		if sent := r.sent(t, slices.Repeat([][]byte{reply}, 100)...); len(sent) > 100*len(reply)/2 {
			t.Errorf("the same %d bytes, 100 times, take %d", len(reply), len(sent))
		}
	}, inMessages, inZstd)
}

func TestWhatDidNotShrinkDoesNotCountAfterTheFrameHasEnded(t *testing.T) {
	for name, end := range map[string]string{"transaction framing": "G_transaction_frame=on Z", "EndFrame": "end Z", "EndFrame while idle": "Z end"} {
		s := newSender(t, zstdMode)
		for i := range 20 {
			s.put('D', noise(byte(i), 120))
			s.script("C9 " + end)
		}
		if stats := s.Stats().Sent; stats.Wrappers > 0 {
			t.Errorf("%s: got %+v", name, stats)
		}
		must(t, s.Close())
	}
}

func TestALevelReachesTheCodec(t *testing.T) {
	words := strings.Fields("the a of level codec frame history window table row column byte link socket sender")
	var text []byte // with no digits or fields, so that columns leave it to the codec
	for _, b := range noise(0, 6000) {
		text = append(text, words[int(b)%len(words)]+" "...)
	}
	data := copyData(text)
	eachRoute(t, func(t *testing.T, r route) {
		r.offer.Extensions = r.extensions()
		r.offer.Format = agree(t, r.mode).Format
		at := func(level int) []byte {
			r.offer.Method = compress.Method{Algorithm: r.algorithm(), Level: level}
			stream := r.sent(t, data)
			r.accepts(t, bytes.NewReader(stream), bounds{}, data)
			return stream
		}
		if low, high := at(1), at(9); len(low) == len(high) {
			t.Errorf("levels 1 and 9 both give %d bytes", len(low))
		}
	})
}

func TestAServerCanFollowSet(t *testing.T) {
	client, server := connect(t, zstdMode, nil)
	must(t, server.Settings().Set(setMethod, "lz4"))
	send(t, server, row, ready)
	expect(t, client, row, ready)
	if got := client.Stats(); got.Algorithm.String() != "lz4" || got.Format != negotiate.CompressedMessages || !got.Confirmed {
		t.Errorf("got %+v", got)
	}
}
