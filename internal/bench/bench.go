//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/pgpress/pgpress/internal/pgtest"
	"github.com/pgpress/pgpress/internal/workload"
)

type options struct {
	streams, profile string
	modes, workloads string
}

// A bench holds what the sections share, and makes each thing on first use.
type bench struct {
	ctx       context.Context
	options   options
	modes     []mode
	workloads []workload.Workload

	cluster  *pgtest.Cluster
	replies  map[string][]byte
	cleanups []func() error
}

func newBench(ctx context.Context, o options) *bench {
	return &bench{
		ctx: ctx, options: o, replies: map[string][]byte{},
		modes:     matching(modes, o.modes, func(m mode) string { return m.name }),
		workloads: matching(workload.All, o.workloads, func(w workload.Workload) string { return w.Name }),
	}
}

func matching[T any](all []T, pattern string, name func(T) string) []T {
	re := get(regexp.Compile(pattern))
	some := slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !re.MatchString(name(item)) })
	if len(some) == 0 {
		must(fmt.Errorf("nothing matches %q", pattern))
	}
	return some
}

func (b *bench) later(cleanup func() error) { b.cleanups = append(b.cleanups, cleanup) }

// unwind runs all but the first n cleanups, last first.
func (b *bench) unwind(n int) {
	for _, cleanup := range slices.Backward(b.cleanups[n:]) {
		if err := cleanup(); err != nil {
			fmt.Fprintln(os.Stderr, "bench: cleaning up:", err)
		}
	}
	b.cleanups = b.cleanups[:n]
}

// database returns a PostgreSQL that holds the workloads' tables.
func (b *bench) database() *pgtest.Cluster {
	if b.cluster == nil {
		b.cluster = get(pgtest.NewCluster(pgtest.Options{Settings: map[string]string{"shared_buffers": "256MB"}}))
		b.later(b.cluster.Close)
		must(workload.Load(b.cluster))
	}
	return b.cluster
}

// reply returns what PostgreSQL sends for the named workload.
func (b *bench) reply(name string) []byte {
	if must(b.ctx.Err()); b.replies[name] == nil {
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
