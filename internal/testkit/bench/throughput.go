//go:build linux

package main

// throughput times the writer and the reader on the generated workloads.
func (b *bench) throughput(r *report) {
	for _, m := range b.modes {
		if m.proposed {
			b.throughputBesideC(r, m)
		} else {
			b.throughputBesideStandard(r, m)
		}
	}
}

func (b *bench) throughputBesideC(r *report, m mode) {
	out := r.table(m.name+", in MB/s of plain bytes per core:",
		"Workload", "Write", "C", "Ratio", "Read", "C", "Ratio", "C, codec alone")
	var ours, theirs speeds
	for _, w := range b.workloads() {
		reply := b.reply(w.Name)
		peer := newPeer(m.peer, reply)
		costs := b.timeModes(download(reply), []mode{m}, peer.time, peer.timeCodecAlone)
		peer.close()
		ours.add(len(reply), costs[0])
		theirs.add(len(reply), costs[1])
		out.add(append(speedRow(w.Name, len(reply), costs[0], costs[1]), rate(len(reply), costs[2].read))...)
	}
	r.compareSpeeds(m.name+" against C", ours, theirs, m.targets.writing, m.targets.reading)
}

func (b *bench) throughputBesideStandard(r *report, m mode) {
	out := r.table(m.name+", in MB/s of plain bytes per core:", "Workload", "Write", "data", "Ratio", "Read", "data", "Ratio")
	var ours, standard speeds
	for _, w := range b.workloads() {
		reply := b.reply(w.Name)
		costs := b.timeModes(download(reply), []mode{m, standardMode})
		ours.add(len(reply), costs[0])
		standard.add(len(reply), costs[1])
		out.add(speedRow(w.Name, len(reply), costs[0], costs[1])...)
	}
	r.compareSpeeds(m.name+" against data", ours, standard, target{}, target{})
}

func speedRow(name string, size int, ours, baseline cost) []string {
	return []string{
		name,
		rate(size, ours.write), rate(size, baseline.write), twoPlaces(speedup(ours.write, baseline.write)),
		rate(size, ours.read), rate(size, baseline.read), twoPlaces(speedup(ours.read, baseline.read)),
	}
}
