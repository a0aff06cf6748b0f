package pgwire_test

import (
	"bytes"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/pgwire"
)

func TestNoCodecBeforeAuthentication(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		server := pgwire.Server(newTape(bytes.NewReader(r.offerPacket(t))), unbuffered())
		defer server.Close()
		expect(t, server, hello)
		send(t, server, msg('R', "\x00\x00\x00\x0b"+string(prose(0, 2000))), row)
		if held := heldBy(server); held > withoutCodec || server.Stats().Sent.Wrappers > 0 {
			t.Errorf("the server holds %d bytes, and has sent %+v", held, server.Stats().Sent)
		}
	}, toClient)
}

func TestNoCodecBetweenFrames(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		sender, raw := r.sender(t)
		receiver, _ := r.receiver(t, &raw.written, bounds{})
		reply := slices.Concat(msg('d', string(prose(0, 200_000))), r.boundary())
		send(t, sender, reply)
		expect(t, receiver, reply)
		if sending, receiving := heldBy(sender), heldBy(receiver); max(sending, receiving) > withoutCodec {
			t.Errorf("the sender holds %d bytes and the receiver %d", sending, receiving)
		}
	}, rowsOnly, func(r route) bool { return !r.listsTypes() })
}

func TestAnIdleSenderGivesItsEncoderBack(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		inBubble(t, func(t *testing.T) {
			s := newSender(t, r.mode)
			defer s.Close()
			s.script("D500 Z flush")
			time.Sleep(2 * time.Second)
			busy := heldBy(s.CompressWriter)
			s.script("D500 Z")
			first := s.take()
			time.Sleep(7 * time.Second)
			synctest.Wait()
			if idle := heldBy(s.CompressWriter); busy <= withoutCodec || idle > withoutCodec || s.Pending() || len(s.take()) > 0 {
				t.Errorf("it holds %d bytes, then %d, and must write nothing", busy, idle)
			}
			s.script("A9 flush D500 Z")
			sent := slices.Concat(first, s.take())
			if got, want := shape(t, r.mode, sent), "z[D] Z z[D] Z A z[D] Z"; got != want || s.Stats().Sent.Frames != 2 {
				t.Errorf("got %s, want %s", got, want)
			}
			s.verify(r.mode, sent)
		})
	}, inMessages)
}

func TestAFrameMayEndWhileAMessagePauses(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		inBubble(t, func(t *testing.T) {
			sender, raw := r.sender(t)
			defer sender.Close()
			large := msg('d', string(prose(0, 3*wire.WholeLimit)))
			send(t, sender, large[:wire.WholeLimit])
			time.Sleep(10 * time.Second)
			send(t, sender, large[wire.WholeLimit:], r.boundary())
			r.accepts(t, &raw.written, bounds{}, append(large, r.boundary()...))
		})
	})
}

func TestAFrameGoesOnAfterItsEncoderWasGivenBack(t *testing.T) {
	eachMode(t, func(t *testing.T, m mode) {
		inBubble(t, func(t *testing.T) {
			s := newSender(t, m, setMethod+"="+m.algorithm().String()+":9")
			defer s.Close()
			for seed := range uint64(3) {
				s.putAll(orders(seed, 200).dataRows())
				s.script("s0 flush")
				time.Sleep(7 * time.Second)
				synctest.Wait()
				if held := heldBy(s.CompressWriter); held > withoutCodec {
					t.Fatalf("with a portal open the sender holds %d bytes", held)
				}
			}
			s.script("C9 Z")
			sent := s.take()
			s.verify(m, sent)
			if len(sent) > len(s.plain)*2/3 {
				t.Errorf("%d bytes take %d", len(s.plain), len(sent))
			}
		})
	})
}
