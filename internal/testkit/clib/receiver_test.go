//go:build clibs

package clib

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
)

const accepted = ""

var (
	authOK   = Message('R', []byte{0, 0, 0, 0})
	ready    = Message('Z', []byte("I"))
	row      = Message('D', []byte("a row"))
	copyData = Message('d', []byte("a line\n"))
	copyDone = Message('c', nil)
	notice   = Message('N', []byte{0})

	// Pieces of zstd frames. A last block that is empty ends any of them.
	header    = []byte("\x28\xb5\x2f\xfd\x00\x30")
	lastBlock = []byte{1, 0, 0}
	frameEnd  = z(lastBlock)
)

// rawBlock returns a zstd block that stores its content.
func rawBlock(content ...[]byte) []byte {
	b := slices.Concat(content...)
	return append([]byte{byte(len(b) << 3), byte(len(b) >> 5), byte(len(b) >> 13)}, b...)
}

func z(payload ...[]byte) []byte { return Message('z', slices.Concat(payload...)) }

// begin returns a wrapper that opens a frame with this content.
func begin(content ...[]byte) []byte { return z(header, rawBlock(content...)) }

func encode(t *testing.T, options any, how Directive, content []byte) []byte {
	t.Helper()
	e, _ := open(t, options)
	out, err := e.Encode(nil, content, how)
	check(t, err)
	return out
}

func startup(params string) []byte {
	return Message(0, []byte("\x00\x03\x00\x00user\x00u\x00"+params+"\x00"))[1:]
}

const offer = dataOption + "\x00zstd\x00"

// expect feeds wire to r, and wants a violation that mentions want.
func expect(t *testing.T, r *Receiver, want string, wire ...[]byte) {
	t.Helper()
	_, _ = r.Write(slices.Concat(wire...))
	err := r.Close()
	if want == accepted {
		check(t, err)
	} else if !errors.As(err, new(Violation)) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a violation with %q", err, want)
	}
}

func busy(r *Receiver, sent string) *Receiver {
	r.Sent(sent)
	return r
}

// padded returns a wrapper whose payload has exactly this size and no output.
func padded(size int) []byte { return z(SkippableFrame(make([]byte, size-8))) }

func TestDataRules(t *testing.T) {
	sized := func(output int) []byte {
		return z(encode(t, ZstdOptions{WindowLog: 16}, Flush, Message('d', make([]byte, output-5))))
	}
	checked := encode(t, ZstdOptions{Checksum: true}, End, copyData)
	miscounted := bytes.Clone(checked)
	miscounted[len(miscounted)-1]++

	type wire = [][]byte
	for name, tt := range map[string]struct {
		wire          wire
		server, libpq string
	}{
		"empty payload":        {wire{z()}, "payload of 0", "payload of 0"},
		"largest payload":      {wire{padded(16842752)}, accepted, accepted},
		"payload too large":    {wire{padded(16842753)}, "payload of", "payload of"},
		"largest output":       {wire{sized(16777216)}, accepted, accepted},
		"output too large":     {wire{sized(16777217)}, "too much output", "too much output"},
		"DataRow inside":       {wire{begin(row)}, "'D' inside", accepted},
		"notice inside":        {wire{begin(copyData, notice)}, "'N' inside", "'N' inside"},
		"inner length 3":       {wire{begin([]byte("d\x00\x00\x00\x03"))}, "below 4", "below 4"},
		"inner length 1 GiB":   {wire{begin([]byte("d\x40\x00\x00\x00"))}, "server's buffer", "stream ends"},
		"empty CopyData":       {wire{begin(Message('d', nil))}, accepted, accepted},
		"two messages":         {wire{begin(copyData, copyData)}, "more than one", accepted},
		"a message and a byte": {wire{begin(copyData, copyData[:1]), z(rawBlock(copyData[1:]))}, "more than one", accepted},
		"a message in two":     {wire{begin(copyData[:2]), z(rawBlock(copyData[2:]))}, accepted, accepted},
		"cut inside a block":   {wire{z(header, rawBlock(copyData)[:2]), z(rawBlock(copyData)[2:])}, accepted, accepted},
		"plain between":        {wire{begin(copyData), copyData, z(rawBlock(copyData))}, accepted, accepted},
		"plain within":         {wire{begin(copyData[:6]), copyData}, "inside a compressed", "inside a compressed"},
		"plain after nothing":  {wire{z(header), copyData}, "no output", accepted},
		"data and end":         {wire{z(header, rawBlock(copyData), lastBlock)}, accepted, accepted},
		"empty frame":          {wire{z(header, lastBlock), copyData}, accepted, accepted},
		"end within":           {wire{begin(copyData[:6]), frameEnd}, "frame ends inside", "frame ends inside"},
		"bytes after the end":  {wire{z(header, lastBlock, header)}, "bytes after", "bytes after"},
		"second frame":         {wire{begin(copyData), frameEnd, begin(copyData)}, "second frame", "second frame"},
		"frame after CopyDone": {wire{begin(copyData), frameEnd, copyDone, begin(copyData)}, accepted, "second frame"},
		"frame after Z":        {wire{begin(copyData), frameEnd, ready, begin(copyData)}, "second frame", accepted},
		"open at CopyDone":     {wire{begin(copyData), copyDone}, "frame is open", accepted},
		"open at CopyFail":     {wire{begin(copyData), Message('f', []byte{0})}, "frame is open", accepted},
		"open at Z":            {wire{begin(copyData), ready}, accepted, "frame is open"},
		"checksum":             {wire{z(checked)}, accepted, accepted},
		"wrong checksum":       {wire{z(miscounted)}, "checksum", "checksum"},
		"72 KiB window":        {wire{z(header[:5], []byte{0x31}, rawBlock(copyData))}, "memory", "memory"},
		"skippable and real":   {wire{padded(8), begin(copyData)}, "second frame", "second frame"},
		"cut short":            {wire{begin(copyData)[:9]}, "stream ends", "stream ends"},
	} {
		body := slices.Concat(tt.wire...)
		t.Run(name+"/server", func(t *testing.T) {
			expect(t, busy(NewDataServer(), "Z"), tt.server, startup(offer), body)
		})
		t.Run(name+"/libpq", func(t *testing.T) {
			expect(t, busy(NewDataClient(), "QQ"), tt.libpq, authOK, ready, body)
		})
	}
}

func TestMessagesRules(t *testing.T) {
	zstd := func(payload ...[]byte) []byte { return CompressedMessages(Zstd, "", slices.Concat(payload...)) }
	lz4 := func(how Directive, content []byte) []byte {
		return CompressedMessages(LZ4, "", encode(t, LZ4Options{}, how, content))
	}
	whole := slices.Concat(header, rawBlock(row), lastBlock)

	type wire = [][]byte
	for name, tt := range map[string]struct {
		wire wire
		want string
	}{
		"several frames":        {wire{zstd(whole, SkippableFrame([]byte("x")), whole)}, accepted},
		"empty payload":         {wire{zstd()}, accepted},
		"frame across Z":        {wire{zstd(header, rawBlock(row)), ready, zstd(rawBlock(row))}, accepted},
		"row across algorithms": {wire{zstd(header, rawBlock(row[:7])), lz4(End, row[7:])}, accepted},
		"plain, block pending":  {wire{zstd(whole[:8]), notice, zstd(whole[8:])}, accepted},
		"C inside":              {wire{lz4(Flush, Message('C', []byte{0}))}, accepted},
		"128 MiB window":        {wire{zstd(header[:5], []byte{0x88}, rawBlock(row))}, accepted},
		"larger window":         {wire{zstd(header[:5], []byte{0x89}, rawBlock(row))}, "memory"},
		"forgotten frame":       {wire{zstd(header), lz4(End, row), zstd(rawBlock(row))}, "libzstd"},
		"header in a frame":     {wire{lz4(Flush, row), lz4(Flush, row)}, "liblz4"},
		"legacy lz4":            {wire{CompressedMessages(LZ4, "", []byte("\x02\x21\x4c\x18\x01\x00\x00\x00\x00"))}, "liblz4"},
		"plain within":          {wire{lz4(Flush, row[:1]), Message('E', []byte{0})}, "inside a compressed"},
		"long C":                {wire{lz4(Flush, Message('C', make([]byte, 29997)))}, "above 30000"},
		"gzip":                  {wire{CompressedMessages(1, "", nil)}, "unknown algorithm"},
		"no algorithm":          {wire{z()}, "without an algorithm"},
		"endless list":          {wire{z([]byte("\x03TD"))}, "without an end"},
		"nested":                {wire{lz4(Flush, zstd(whole))}, "'z' inside"},
		"Z inside":              {wire{lz4(Flush, ready)}, "'Z' inside"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, busy(NewMessagesClient(), "QQ"), tt.want, authOK, ready, slices.Concat(tt.wire...))
		})
	}
}

func TestWhenWrappersMayCome(t *testing.T) {
	data := begin(copyData)
	messages := CompressedMessages(Zstd, "d", data[5:])
	decline := func(option string) []byte {
		return Message('v', []byte("\x00\x03\x00\x00\x00\x00\x00\x01"+option+"\x00"))
	}

	type wire = [][]byte
	for name, tt := range map[string]struct {
		peer func() *Receiver
		sent string
		wire wire
		want string
	}{
		"data, declined":          {NewDataClient, "Q", wire{decline(dataOption), authOK, ready, data}, "without negotiation"},
		"data, another declined":  {NewDataClient, "Q", wire{decline(dataOption + "_x"), authOK, ready, data}, accepted},
		"data, before Z":          {NewDataClient, "", wire{authOK, data}, "before the first"},
		"data, idle":              {NewDataClient, "", wire{authOK, ready, data}, "idle"},
		"messages, declined":      {NewMessagesClient, "Q", wire{decline(messagesOption), authOK, ready, messages}, "without negotiation"},
		"messages, before auth":   {NewMessagesClient, "", wire{messages}, "before AuthenticationOk"},
		"messages, before Z":      {NewMessagesClient, "", wire{authOK, messages}, accepted},
		"messages, Flush":         {NewMessagesClient, "PBEH", wire{authOK, ready, messages}, accepted},
		"messages, idle again":    {NewMessagesClient, "PBES", wire{authOK, ready, ready, messages}, "idle"},
		"server, no offer":        {NewDataServer, "Z", wire{startup(""), data}, "without negotiation"},
		"server, lz4 offered":     {NewDataServer, "Z", wire{startup(dataOption + "\x00lz4\x00"), data}, "without negotiation"},
		"server, offered twice":   {NewDataServer, "Z", wire{startup(offer + offer)}, "twice"},
		"server, no startup":      {NewDataServer, "Z", wire{data}, "startup packet"},
		"server, before Z":        {NewDataServer, "R", wire{startup(offer), data}, "before the first"},
		"server, COPY BOTH":       {NewDataServer, "ZW", wire{startup(offer), data}, "COPY BOTH"},
		"server, after COPY BOTH": {NewDataServer, "ZWZG", wire{startup(offer), data}, accepted},
	} {
		t.Run(name, func(t *testing.T) { expect(t, busy(tt.peer(), tt.sent), tt.want, tt.wire...) })
	}
}
