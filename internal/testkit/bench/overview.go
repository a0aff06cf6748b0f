//go:build linux

package main

import (
	"fmt"
	"net"
)

// The modes of the overview, under the names that a reader of the docs knows.
var overviewModes = []struct {
	label string
	mode  mode
}{
	{"pgpress", defaultMode},
	{"--scope all", scopeAllMode},
	{"CompressedData", standardMode},
	{"CompressedMessages", messagesZstdMode},
}

const (
	sshLabel     = "ssh -C"
	parquetLabel = "Parquet"
)

// shares are bytes on the wire as a share of plain, by the method's label.
type shares map[string]float64

// overview sets the default beside what a user could have instead.
func (b *bench) overview(r *report) {
	var labels []string
	for _, m := range overviewModes {
		labels = append(labels, m.label)
	}
	labels = append(labels, sshLabel, parquetLabel)
	r.summary = r.table("", append([]string{"Bytes, as a share of plain"}, labels...)...)
	r.chart = &chart{title: "Bytes on the wire, as a share of plain (shorter is better)", format: "%.1f%%", series: labels}
	add := func(load string, measured shares) {
		row := []string{load}
		for _, label := range labels {
			share, ok := measured[label]
			if !ok {
				row = append(row, "")
				continue
			}
			row = append(row, fmt.Sprintf("%.1f%%", 100*share))
			r.chart.add(load, label, 100*share)
		}
		r.summary.add(row...)
	}
	for _, f := range []form{textForm, binaryForm, copyToForm} {
		add("Tables, "+f.name, b.sharesOfTables(f))
	}
	for _, load := range trafficLoads {
		add("Queries of "+load.name, b.sharesOfTraffic(load))
	}
}

// sharesOfTables returns geometric means over the tables.
func (b *bench) sharesOfTables(f form) shares {
	const parquet = "parquet_zstd"
	c := b.corpus()
	tunnel := b.meteredTunnel(c.script(f))
	all := map[string][]float64{}
	for _, t := range c.tables {
		plain := len(t.reply(f))
		for _, m := range overviewModes {
			all[m.label] = append(all[m.label], ratio(wireSize(m.mode, t.conversation(f)), plain))
		}
		all[sshLabel] = append(all[sshLabel], ratio(tunnel.wireSize(exchange(t.name, t.reply(f))), plain))
		if c.knowsAll(f, parquet) {
			size, _ := c.known.lookUp(t, f, parquet)
			all[parquetLabel] = append(all[parquetLabel], ratio(size, plain))
		}
	}
	means := shares{}
	for label, values := range all {
		means[label] = geometricMean(values)
	}
	return means
}

func (b *bench) sharesOfTraffic(load trafficLoad) shares {
	talk, replies := b.corpus().applicationTraffic(load.rows)
	measured := shares{sshLabel: ratio(b.meteredTunnel(replies).wireSize(talk), talk.plainSize())}
	for _, m := range overviewModes {
		measured[m.label] = ratio(wireSize(m.mode, talk), talk.plainSize())
	}
	return measured
}

// script answers each table's name with its reply.
func (c *corpus) script(f form) script {
	replies := script{}
	for _, t := range c.tables {
		replies[t.name] = t.reply(f)
	}
	return replies
}

// A meteredTunnel is a connection through ssh -C, whose packets are counted.
type meteredTunnel struct {
	conn  net.Conn
	meter *meter
}

func (b *bench) meteredTunnel(s script) meteredTunnel {
	m := new(meter)
	sshd := b.sshd(b.listen(s.serve))
	conn := b.dial(b.tunnel(sshd, b.listen(relayTo(sshd.addr, m.pump))))
	logIn(conn)
	return meteredTunnel{conn: conn, meter: m}
}

// wireSize plays the client's part, and returns the bytes of both directions.
func (t meteredTunnel) wireSize(c conversation) int {
	before := t.meter.bytes.Load()
	for _, turn := range c {
		if turn.sender == client {
			get(t.conn.Write(turn.plain))
		} else {
			must(skip(t.conn, len(turn.plain)))
		}
	}
	return int(t.meter.bytes.Load() - before)
}
