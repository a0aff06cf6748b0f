//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/internal/testkit/workload"
)

// A bench holds what the sections share, and makes each thing on first use.
type bench struct {
	ctx     context.Context
	options options
	modes   []mode

	tables   *corpus
	cluster  *pgtest.Cluster
	binary   string // pgpress
	replies  map[string][]byte
	cleanups []func()
}

func newBench(ctx context.Context, o options) *bench {
	return &bench{
		ctx:     ctx,
		options: o,
		replies: map[string][]byte{},
		modes:   matching(modes, o.modes, func(m mode) string { return m.name }),
	}
}

func (b *bench) workloads() []workload.Workload {
	return matching(workload.All, b.options.only, func(w workload.Workload) string { return w.Name })
}

func (b *bench) corpus() *corpus {
	if b.tables == nil {
		b.tables = loadCorpus(b.options.corpus, b.options.only)
	}
	return b.tables
}

func (b *bench) recordings() []group { return loadRecordings(b.options.conversations, b.options.only) }

func matching[T any](all []T, pattern string, name func(T) string) []T {
	re := get(regexp.Compile(pattern))
	some := slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !re.MatchString(name(item)) })
	if len(some) == 0 {
		must(fmt.Errorf("nothing matches %q", pattern))
	}
	return some
}

// withModes returns a table's header that ends in a column for each mode.
func (b *bench) withModes(header ...string) []string {
	for _, m := range b.modes {
		header = append(header, m.name)
	}
	return header
}

func (b *bench) run(s section) *report {
	defer b.cleanUp()
	r := new(report)
	s.measure(b, r)
	return r
}

// later runs a function when the current section ends.
func (b *bench) later(cleanup func()) { b.cleanups = append(b.cleanups, cleanup) }

func (b *bench) cleanUp() {
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
	b.cleanups = nil
}

func (b *bench) close() {
	if b.cluster != nil {
		must(b.cluster.Close())
	}
}

// tempDir returns a directory that lasts for the section.
func (b *bench) tempDir() string {
	dir := get(os.MkdirTemp("", "pgpress-bench"))
	b.later(func() { must(os.RemoveAll(dir)) })
	return dir
}

// database returns a PostgreSQL that holds the workloads' tables.
func (b *bench) database() *pgtest.Cluster {
	if b.cluster == nil {
		b.cluster = get(pgtest.NewCluster(pgtest.Options{Settings: map[string]string{"shared_buffers": "256MB"}}))
		must(workload.Load(b.cluster))
	}
	return b.cluster
}

// reply returns what PostgreSQL sends for the named workload.
func (b *bench) reply(name string) []byte {
	must(b.ctx.Err())
	if b.replies[name] == nil {
		b.replies[name] = b.record(name)
	}
	return b.replies[name]
}

func (b *bench) record(name string) []byte {
	dir := b.options.streams
	file := filepath.Join(dir, name+".bin")
	if _, err := os.Stat(file); dir != "" && err == nil {
		return get(os.ReadFile(file))
	}
	i := slices.IndexFunc(workload.All, func(w workload.Workload) bool { return w.Name == name })
	reply := get(workload.Record(b.ctx, b.database(), workload.All[i].Query))
	if dir != "" {
		must(os.MkdirAll(dir, 0o755))
		must(os.WriteFile(file, reply, 0o644))
	}
	return reply
}
