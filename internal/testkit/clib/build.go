//go:build clibs

package clib

import (
	"encoding/binary"
	"slices"
)

// The algorithm byte of a CompressedMessages wrapper.
const (
	LZ4  byte = 2
	Zstd byte = 3
)

// Message returns a protocol message. With type 'z' and a slice of a zstd
// frame, that is a CompressedData wrapper.
func Message(typ byte, body []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{typ}, uint32(4+len(body))), body...)
}

// CompressedMessages returns a wrapper of that format.
func CompressedMessages(algorithm byte, types string, payload []byte) []byte {
	return Message('z', slices.Concat([]byte{algorithm}, []byte(types), []byte{0}, payload))
}

// SkippableFrame returns a frame that both libraries pass over.
func SkippableFrame(content []byte) []byte {
	const magic = "\x50\x2a\x4d\x18"
	return append(binary.LittleEndian.AppendUint32([]byte(magic), uint32(len(content))), content...)
}
