//go:build linux

package main

import (
	"fmt"
	"net"
	"slices"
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
	r.chart = &chart{title: "Bytes on the wire, as a share of plain (shorter is better)", format: "%.1f%%", series: []string{"pgpress", sshLabel, "CompressedData", "CompressedMessages"}}
	add := func(load string, measured shares) {
		row := []string{load}
		for _, label := range labels {
			share, ok := measured[label]
			if !ok {
				row = append(row, "")
				continue
			}
			row = append(row, fmt.Sprintf("%.1f%%", 100*share))
			if slices.Contains(r.chart.series, label) {
				r.chart.add(load, label, 100*share)
			}
		}
		r.summary.add(row...)
	}
	for _, f := range []form{textForm, binaryForm, copyToForm} {
		add("Tables, "+f.name, b.sharesOfTables(f))
	}
	for _, load := range trafficLoads {
		add("Queries of "+load.name, b.sharesOfTraffic(load))
	}
	if b.options.conversations != "" {
		for _, g := range b.recordings() {
			add(g.name, b.sharesOfRecordings(g.recordings))
		}
	}
}

func (b *bench) sharesOfRecordings(all []recording) shares {
	measured := shares{sshLabel: meanOf(all, func(r recording) float64 {
		return ratio(b.meteredTunnel(r.talk.serve).wireSize(r.talk), r.talk.plainSize())
	})}
	for _, m := range overviewModes {
		measured[m.label] = meanOf(all, func(r recording) float64 {
			s := newSession(m.mode, defaults(), atEachWrite)
			defer s.close()
			sent := s.carry(r.talk)
			return ratio(sent[client]+sent[server], r.talk.plainSize())
		})
	}
	return measured
}

// serve logs a client in, and plays the server's part.
func (c conversation) serve(conn net.Conn) error {
	login := conversation{{sender: client, plain: startupPacket}, {sender: server, plain: greeting}}
	return slices.Concat(login, c).play(conn, server)
}

func (c conversation) play(conn net.Conn, as side) (err error) {
	for i := 0; i < len(c) && err == nil; i++ {
		if c[i].sender == as {
			_, err = conn.Write(c[i].plain)
		} else {
			err = skip(conn, len(c[i].plain))
		}
	}
	return err
}

// sharesOfTables returns geometric means over the tables.
func (b *bench) sharesOfTables(f form) shares {
	const parquet = "parquet_zstd"
	c := b.corpus()
	tunnel := b.meteredTunnel(c.script(f).serve)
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
	measured := shares{sshLabel: ratio(b.meteredTunnel(replies.serve).wireSize(talk), talk.plainSize())}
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

func (b *bench) meteredTunnel(serve func(net.Conn) error) meteredTunnel {
	m := new(meter)
	sshd := b.sshd(b.listen(serve))
	conn := b.dial(b.tunnel(sshd, b.listen(relayTo(sshd.addr, m.pump))))
	logIn(conn)
	return meteredTunnel{conn: conn, meter: m}
}

// wireSize plays the client's part, and returns the bytes of both directions.
func (t meteredTunnel) wireSize(c conversation) int {
	before := t.meter.bytes.Load()
	must(c.play(t.conn, client))
	return int(t.meter.bytes.Load() - before)
}
