//go:build clibs

package cpeer

/*
#cgo CFLAGS: -O2
#cgo LDFLAGS: -lzstd
#include <zstd.h>
#include "peer.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"
)

// A Peer is a C sender and a C receiver of one reply.
type Peer struct {
	Wire []byte // what the sender makes of the reply

	c     *C.peer
	reply []byte
}

// New returns a Peer for a reply, which must be whole messages up to and
// including ReadyForQuery. The caller must Close it.
func New(reply []byte) (*Peer, error) {
	p := &Peer{c: C.peer_new(C.size_t(len(reply))), reply: reply}
	if p.c == nil {
		return nil, errors.New("out of memory")
	}
	wire := make([]byte, 2*len(reply)+1<<10) // more than any workload can grow
	size, err := p.write(wire)
	if err != nil {
		p.Close()
		return nil, err
	}
	p.Wire = wire[:size]
	return p, nil
}

// Write sends the reply again, to nowhere.
func (p *Peer) Write() error {
	_, err := p.write(nil)
	return err
}

func (p *Peer) write(wire []byte) (int, error) {
	size := C.peer_write(p.c, first(p.reply), C.size_t(len(p.reply)), first(wire), C.size_t(len(wire)))
	if size < 0 {
		return 0, errors.New("the C sender failed")
	}
	return int(size), nil
}

// Read receives Wire as a client must: it copies each wrapper in, decompresses
// it, checks each message's header, and copies the result out.
func (p *Peer) Read() error {
	return expect(C.peer_read(p.c, first(p.Wire), C.size_t(len(p.Wire))), p.reply)
}

// Close frees p.
func (p *Peer) Close() { C.peer_free(p.c) }

// Version names the library.
func Version() string { return "libzstd " + C.GoString(C.ZSTD_versionString()) }

func first(p []byte) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(p))) }

func expect(size C.ptrdiff_t, want []byte) error {
	if int(size) != len(want) {
		return fmt.Errorf("the C peer made %d bytes, want %d", size, len(want))
	}
	return nil
}
