//go:build linux

package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A target is a bound on a figure. The zero target is none.
type target struct {
	relation string
	bound    float64
}

func atMost(bound float64) target  { return target{"≤", bound} }
func atLeast(bound float64) target { return target{"≥", bound} }

// A check is a figure and its target.
type check struct {
	what   string
	format string // for the value
	value  float64
	target
}

func (c check) met() bool {
	return c.relation == "≤" && c.value <= c.bound || c.relation == "≥" && c.value >= c.bound
}

// A report is what a section found. It prints as Markdown.
type report struct {
	checks []check
	tables []*table
	chart  *chart
}

func (r *report) check(what, format string, value float64, t target) {
	r.checks = append(r.checks, check{what, format, value, t})
}

func (r *report) table(caption string, header ...string) *table {
	r.tables = append(r.tables, &table{caption, [][]string{header}})
	return r.tables[len(r.tables)-1]
}

func (r *report) String() string {
	summary := table{rows: [][]string{{"Figure", "Measured", "Target", "Verdict"}}}
	for _, c := range r.checks {
		goal, verdict := fmt.Sprint(c.relation, " ", c.bound), "**missed**"
		if c.met() {
			verdict = "met"
		} else if c.relation == "" {
			goal, verdict = "", ""
		}
		summary.add(c.what, fmt.Sprintf(c.format, c.value), goal, verdict)
	}
	var parts []string
	for _, t := range slices.Concat([]*table{&summary}, r.tables) {
		if len(t.rows) > 1 {
			parts = append(parts, t.String())
		}
	}
	return strings.Join(parts, "\n")
}

// A table has names in its first column and figures in the others.
type table struct {
	caption string
	rows    [][]string // the first is the header
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func twoPlaces(v float64) string { return strconv.FormatFloat(v, 'f', 2, 64) }

// String pads the cells, so that the table also reads well on a terminal.
func (t *table) String() string {
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell), 3)
		}
	}
	rule := []string{strings.Repeat("-", widths[0])}
	for _, width := range widths[1:] {
		rule = append(rule, strings.Repeat("-", width-1)+":")
	}
	var s strings.Builder
	if t.caption != "" {
		s.WriteString(t.caption + "\n\n")
	}
	for _, row := range slices.Concat(t.rows[:1], [][]string{rule}, t.rows[1:]) {
		fmt.Fprintf(&s, "| %-*s |", widths[0], row[0])
		for i, cell := range row[1:] {
			fmt.Fprintf(&s, " %*s |", widths[i+1], cell)
		}
		s.WriteByte('\n')
	}
	return s.String()
}

// commas groups the digits of a count.
func commas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", commas(n/1000), n%1000)
}
