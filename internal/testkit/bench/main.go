//go:build linux

// Bench measures what pgpress saves and what it costs, and prints each figure
// beside its target. docs/benchmarks.md has the method.
//
//	go run -tags clibs ./internal/testkit/bench [flags] [section...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
	"time"
)

type options struct {
	corpus, docs, streams, profile string
	conversations                  string
	modes, only                    string // patterns
	passes                         int
}

func main() {
	var o options
	flag.StringVar(&o.corpus, "corpus", "", "take recorded replies for real tables from this `directory`")
	flag.StringVar(&o.conversations, "conversations", "", "take recorded conversations from this `directory`")
	flag.StringVar(&o.docs, "docs", "", "rewrite the tables and the chart of benchmarks.md in this `directory`")
	flag.StringVar(&o.streams, "streams", "", "keep the generated workloads' replies in this `directory`, and reuse those that are there")
	flag.StringVar(&o.profile, "cpuprofile", "", "write a CPU profile of this process to a `file`")
	flag.StringVar(&o.modes, "modes", "", "in the sections that compare all modes, measure only those that match a `regexp`")
	flag.StringVar(&o.only, "only", "", "measure only the tables, recordings or shapes whose names match a `regexp`")
	flag.IntVar(&o.passes, "passes", 5, "take the least CPU time of this `many` passes; with 0, conversations counts only bytes")
	flag.Usage = usage
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprint(os.Stderr, "Usage: bench [flags] [section...]\n\nSections:\n")
	for _, s := range sections {
		fmt.Fprintf(os.Stderr, "  %-12s %s\n", s.name, s.about)
	}
	fmt.Fprint(os.Stderr, "\nFlags:\n")
	flag.PrintDefaults()
}

func (o options) validate() error {
	if o.passes < 0 {
		return errors.New("-passes must not be negative")
	}
	if o.docs == "" {
		return nil
	}
	if o.corpus == "" || o.conversations == "" {
		return errors.New("-docs needs -corpus and -conversations")
	}
	if o.modes != "" || o.only != "" || o.profile != "" {
		return errors.New("-docs takes only whole sections, without a profile")
	}
	return nil
}

func run(ctx context.Context, o options, names []string) (err error) {
	defer catch(&err)
	must(o.validate())
	must(os.Unsetenv("PGCOMPRESSION")) // it would change the default mode
	chosen := get(choose(names, o))
	b := newBench(ctx, o)
	defer b.close()
	if o.profile != "" {
		file := get(os.Create(o.profile))
		defer file.Close()
		must(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	for _, s := range chosen {
		start := time.Now()
		r := b.run(s)
		fmt.Printf("## %s (%.0f s)\n\n%s\n", s.name, time.Since(start).Seconds(), r)
		if o.docs != "" && s.published {
			publish(o.docs, s.name, r)
		}
	}
	return nil
}
