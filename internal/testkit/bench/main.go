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
	"log"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A section is a part of the benchmark that can run alone.
type section struct {
	name    string
	measure func(*bench, *report)
}

var sections = []section{
	{"bytes", (*bench).wireBytes},
	{"throughput", (*bench).throughput},
	{"links", (*bench).links},
	{"firstrow", (*bench).firstRow},
	{"onerow", (*bench).oneRow},
	{"pgbench", (*bench).pgbench},
	{"batches", (*bench).batches},
	{"heap", (*bench).heap},
	{"crowd", (*bench).crowd},
	{"scaling", (*bench).scaling},
	{"allocations", (*bench).allocations},
}

func main() {
	var o options
	flag.StringVar(&o.docs, "docs", "", "rewrite the tables of benchmarks.md, and the charts, in this `directory`")
	flag.StringVar(&o.streams, "streams", "", "keep the recorded replies in this `directory`, and reuse those that are there")
	flag.StringVar(&o.profile, "cpuprofile", "", "write a CPU profile of this process to a `file`")
	flag.StringVar(&o.modes, "modes", "", "measure only the modes that match a `regexp`")
	flag.StringVar(&o.workloads, "workloads", "", "in bytes and throughput, measure only the workloads that match a `regexp`")
	flag.StringVar(&o.relay, "relay", "", "only relay connections, as `from,to`; the benchmark starts itself so")
	flag.Usage = usage
	flag.Parse()
	if from, to, ok := strings.Cut(o.relay, ","); ok {
		log.Fatal(runCopyRelay(from, to))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, flag.Args())
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	fmt.Fprintf(os.Stderr, "Usage: bench [flags] [section...]\nSections: %s\n", strings.Join(names, " "))
	flag.PrintDefaults()
}

func run(ctx context.Context, o options, names []string) (err error) {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if o.docs != "" && o.modes+o.workloads+o.profile != "" {
		return errors.New("the docs take only whole sections, without a profile")
	}
	defer catch(&err)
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
		if o.docs != "" {
			publish(o.docs, s.name, r)
		}
	}
	return nil
}

func choose(names []string) (chosen []section, err error) {
	if len(names) == 0 {
		return sections, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(sections, func(s section) bool { return s.name == name })
		if i < 0 {
			return nil, errors.New("there is no section " + name + "; -h lists them")
		}
		chosen = append(chosen, sections[i])
	}
	return chosen, nil
}
