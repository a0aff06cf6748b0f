package pgwire_test

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/wire"
)

// This file builds the streams that no pgpress sender would, and plays them to
// either kind of receiver.

// A forger moves bytes through three stages: inner, payload and wire.
type forger struct {
	t                    failer
	route                route
	encoder              codec.Encoder
	inner, payload, wire []byte
}

// forge runs a script. Its steps are divided by "|", and each is a letter and
// an argument:
//
//	mTbody  a message of type T, to be compressed   iBYTES  any bytes to be compressed
//	cN      compress N of those bytes, or all       bBYTES  any bytes as payload
//	e       end the frame                           aN      end it, and change to algorithm N
//	wN      wrap N bytes of payload, or all         rBYTES  any bytes on the wire
//	pTbody  a plain message                         B       the route's boundary message
func forge(t failer, r route, script string) []byte {
	t.Helper()
	f := forger{t: t, route: r, encoder: codec.Encoder{Method: compress.Method{Algorithm: r.algorithm()}, MaxWindow: 64 << 10}}
	defer f.encoder.End(nil)
	for step := range strings.SplitSeq(script, "|") {
		if step != "" {
			f.step(step[0], step[1:])
		}
	}
	return f.wire
}

func (f *forger) step(letter byte, argument string) {
	var err error
	switch letter {
	case 'm':
		f.inner = append(f.inner, typed(argument)...)
	case 'i':
		f.inner = append(f.inner, argument...)
	case 'c':
		f.payload, err = f.compress(takeFront(&f.inner, argument))
	case 'b':
		f.payload = append(f.payload, argument...)
	case 'e', 'a':
		f.payload = f.encoder.End(f.payload)
		if n, _ := strconv.Atoi(argument); f.route.listsTypes() && slices.Contains(compress.Algorithms(), compress.Algorithm(n)) {
			f.encoder.Method.Algorithm = compress.Algorithm(n)
		}
	case 'w':
		f.wrap(takeFront(&f.payload, argument))
	case 'r':
		f.wire = append(f.wire, argument...)
	case 'p':
		f.wire = append(f.wire, typed(argument)...)
	case 'B':
		f.wire = append(f.wire, f.route.boundary()...)
	}
	must(f.t, err)
}

// Where the payloads are records, each wrapper gets one that stores its bytes as they are.
const storedRecord = 0x02 // with a full check

func (f *forger) compress(inner []byte) ([]byte, error) {
	if f.route.hasRecords() {
		return append(f.payload, inner...), nil
	}
	return f.encoder.Append(f.payload, inner)
}

func (f *forger) wrap(payload []byte) {
	if f.route.hasRecords() && len(payload) == 0 {
		return
	}
	if f.route.hasRecords() {
		check := crc32.Checksum(payload, crc32.MakeTable(crc32.Castagnoli))
		payload = binary.BigEndian.AppendUint32(append([]byte{storedRecord}, payload...), check)
	}
	f.wire = append(f.wire, f.route.wrap(f.encoder.Method.Algorithm, payload)...)
}

func typed(s string) []byte {
	if s == "" {
		return nil
	}
	return msg(s[0], s[1:])
}

func takeFront(from *[]byte, count string) (front []byte) {
	n, err := strconv.Atoi(count)
	if err != nil || n < 0 || n > len(*from) {
		n = len(*from)
	}
	front = (*from)[:n]
	*from = (*from)[n:]
	return front
}

// header is that of a message with a body of the given size.
func header(typ byte, size int) string { return string(wire.AppendHeader(nil, typ, size)) }

func (r route) wrap(a compress.Algorithm, payload []byte) []byte {
	if r.listsTypes() {
		payload = append([]byte{byte(a), 0}, payload...)
	}
	return wire.Append(nil, 'z', payload)
}
