//go:build linux

package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A relation says on which side of its bound a figure must lie.
type relation string

const (
	noMore relation = "≤"
	noLess relation = "≥"
)

// A target is a bound on a figure. The zero target is none.
type target struct {
	relation relation
	bound    float64
}

func atMost(bound float64) target  { return target{noMore, bound} }
func atLeast(bound float64) target { return target{noLess, bound} }

// A check is a figure and its target.
type check struct {
	what   string
	format string // for the value
	value  float64
	target
}

// missed is true for a figure that is not a number, too.
func (c check) missed() bool {
	switch c.relation {
	case noMore:
		return c.value > c.bound || math.IsNaN(c.value)
	case noLess:
		return c.value < c.bound || math.IsNaN(c.value)
	default:
		return false
	}
}

func (c check) row() []string {
	value := fmt.Sprintf(c.format, c.value)
	goal := fmt.Sprint(c.relation, " ", c.bound)
	switch {
	case c.target == target{}:
		return []string{c.what, value, "", ""}
	case c.missed():
		return []string{c.what, value, goal, "**missed**"}
	default:
		return []string{c.what, value, goal, "met"}
	}
}

// A report is what a section found. It prints as Markdown.
type report struct {
	checks []check
	tables []*table

	// What the docs show, if the section is published.
	summary *table // one of the tables
	chart   *chart // may be nil
}

func (r *report) check(what, format string, value float64, t target) {
	r.checks = append(r.checks, check{what, format, value, t})
}

// A worst is the highest figure so far, and what gave it.
type worst struct {
	name  string
	value float64
}

func (w *worst) consider(name string, value float64) {
	if value > w.value {
		*w = worst{name, value}
	}
}

func (r *report) checkWorst(what string, w worst, t target) {
	if w.name != "" {
		r.check(what+", at worst: "+w.name, "%.3f", w.value, t)
	}
}

func (r *report) table(caption string, header ...string) *table {
	t := &table{caption: caption, rows: [][]string{header}}
	r.tables = append(r.tables, t)
	return t
}

func (r *report) String() string {
	verdicts := &table{rows: [][]string{{"Figure", "Measured", "Target", "Verdict"}}}
	for _, c := range r.checks {
		verdicts.add(c.row()...)
	}
	var parts []string
	for _, t := range slices.Concat([]*table{verdicts}, r.tables) {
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

func ratio(part, whole int) float64 { return float64(part) / float64(whole) }

func twoPlaces(v float64) string   { return fmt.Sprintf("%.2f", v) }
func threePlaces(v float64) string { return fmt.Sprintf("%.3f", v) }

func fourPlaces(v float64) string { return fmt.Sprintf("%.4f", v) }

// commas groups the digits of a count.
func commas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", commas(n/1000), n%1000)
}
