//go:build linux

package main

import (
	"fmt"

	"github.com/pgpress/pgpress/guc"
)

// batches sweeps protocol_backend_compression_number_messages, with transaction
// framing off and on.
func (b *bench) batches(r *report) {
	t := r.table("", "Mode, batch size", "Large: bytes, off", "on", "CPU ms, off", "on", "Small: bytes, off", "on")
	large, small := b.reply("accounts"), b.reply("accounts_100")
	for _, m := range b.modes {
		if m.beyond {
			continue
		}
		for _, size := range []int{1, 2, 3, 2000, defaults().NumberMessages} {
			must(b.ctx.Err())
			off, on := defaults(), framed()
			off.NumberMessages, on.NumberMessages = size, size
			name := fmt.Sprint(m.name, ", ", size)
			if size == defaults().NumberMessages {
				name = m.name + ", default"
			}
			var offBytes, onBytes int
			seconds := bestCPU(3,
				func() error { offBytes = carried(m, off, large, 1); return nil },
				func() error { onBytes = carried(m, on, large, 1); return nil })
			t.add(name, commas(offBytes), commas(onBytes), fmt.Sprintf("%.1f", seconds[0]*1000), fmt.Sprintf("%.1f", seconds[1]*1000),
				commas(carried(m, off, small, 100)), commas(carried(m, on, small, 100)))
		}
	}
}

// carried returns the mean size of a reply that a new connection carries some times.
func carried(m mode, settings guc.Settings, reply []byte, times int) int {
	s, buffer, total := newSession(m, settings), make([]byte, readSize), 0
	defer s.close()
	for range times {
		total += s.carry(reply, buffer)
	}
	return total / times
}
