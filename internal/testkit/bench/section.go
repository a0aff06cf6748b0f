//go:build linux

package main

import (
	"fmt"
	"slices"
)

// A section is a part of the benchmark that can run alone.
type section struct {
	name        string
	about       string
	measure     func(*bench, *report)
	needsCorpus bool
	published   bool // docs/benchmarks.md has a block for its summary
}

var sections = []section{
	{name: "overview", about: "bytes of each kind of traffic, beside ssh -C", measure: (*bench).overview, needsCorpus: true, published: true},
	{name: "tables", about: "bytes of each table in the corpus", measure: (*bench).tableBytes, needsCorpus: true},
	{name: "traffic", about: "bytes of small queries on the corpus", measure: (*bench).traffic, needsCorpus: true},
	{name: "speed", about: "the writer's and the reader's speed on the corpus", measure: (*bench).tableSpeed, needsCorpus: true, published: true},
	{name: "export", about: "COPY of the corpus at 100 Mbit/s, beside ssh -C", measure: (*bench).export, needsCorpus: true, published: true},
	{name: "conversations", about: "bytes and sending speed of recorded writes, pages and replication", measure: (*bench).conversations},
	{name: "shapes", about: "speed on awkward shapes of data and of SQL", measure: (*bench).shapes},
	{name: "onerow", about: "the rate of one-row queries", measure: (*bench).oneRow, published: true},
	{name: "heap", about: "heap per connection, at work and idle", measure: (*bench).heap, published: true},
	{name: "bytes", about: "bytes of the generated workloads, beside C", measure: (*bench).wireBytes},
	{name: "crowd", about: "saving, memory and fairness with up to 1,000 results at once", measure: (*bench).crowd, needsCorpus: true, published: true},
	{name: "adaptive", about: "--adaptive beside the fixed choices, on four links", measure: (*bench).adaptive, needsCorpus: true, published: true},
	{name: "backlog", about: "what waits for a slow reader, and what that costs a quick one", measure: (*bench).backlog, needsCorpus: true, published: true},
}

// choose returns the named sections. Without names, it returns those that the
// docs need if they are to be rewritten, and otherwise all that can run.
func choose(names []string, o options) ([]section, error) {
	lacksCorpus := func(s section) bool { return s.needsCorpus && o.corpus == "" }
	lacksRecordings := func(s section) bool { return s.name == "conversations" && o.conversations == "" }
	if len(names) == 0 {
		return slices.DeleteFunc(slices.Clone(sections), func(s section) bool {
			return lacksCorpus(s) || lacksRecordings(s) || o.docs != "" && !s.published
		}), nil
	}
	var chosen []section
	for _, name := range names {
		i := slices.IndexFunc(sections, func(s section) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no section %s; -h lists them", name)
		}
		if lacksCorpus(sections[i]) {
			return nil, fmt.Errorf("the section %s needs -corpus", name)
		}
		if lacksRecordings(sections[i]) {
			return nil, fmt.Errorf("the section %s needs -conversations", name)
		}
		chosen = append(chosen, sections[i])
	}
	return chosen, nil
}
