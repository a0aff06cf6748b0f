//go:build linux

package main

import (
	"fmt"
	"slices"

	"github.com/pgpress/pgpress/guc"
)

// batches sweeps protocol_backend_compression_number_messages, with transaction
// framing off and on. The large reply has a connection to itself; the small one
// is sent 100 times, and an open frame lets each refer to the one before.
func (b *bench) batches(r *report) {
	out := r.table("", "Mode, batch size, framing", "Large: bytes", "CPU ms", "Small: bytes")
	for _, m := range b.modes {
		if !m.proposed {
			continue
		}
		for _, size := range []int{1, 2, 3, 2000, defaults().NumberMessages} {
			for _, settings := range []guc.Settings{defaults(), framed()} {
				settings.NumberMessages = size
				out.add(b.batchRow(m, settings)...)
			}
		}
	}
}

func (b *bench) batchRow(m mode, settings guc.Settings) []string {
	const repetitions = 100
	large := download(b.reply("accounts"))
	small := slices.Repeat(download(b.reply("accounts_100")), repetitions)
	carry := func(c conversation) int {
		s := newSession(m, settings, atEndOfReply)
		defer s.close()
		return s.carry(c)[server]
	}
	costs := b.leastCosts([]trial{func() cost {
		s := newSession(m, settings, atEndOfReply)
		defer s.close()
		return s.time(large)
	}})
	return []string{
		fmt.Sprintf("%s, %d, %t", m.name, settings.NumberMessages, settings.TransactionFrame),
		commas(carry(large)),
		fmt.Sprintf("%.1f", costs[0].total().Seconds()*1000),
		commas(carry(small) / repetitions),
	}
}
