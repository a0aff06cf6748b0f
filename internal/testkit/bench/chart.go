//go:build linux

package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// A chart has groups of horizontal bars, each with its name and value beside it.
type chart struct {
	title, format string
	series        []string // the bars' names, each of which has a colour
	groups        []string
	bars          map[string][]bar
	longest       float64
}

type bar struct {
	name  string
	value float64
}

func (c *chart) add(group, name string, value float64) {
	if c.bars == nil {
		c.bars = map[string][]bar{}
	}
	if !slices.Contains(c.groups, group) {
		c.groups = append(c.groups, group)
	}
	c.bars[group] = append(c.bars[group], bar{name, value})
	c.longest = max(c.longest, value)
}

// colours can be told apart by the colour-blind.
var colours = []string{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#777777"}

func (c *chart) svg() string {
	const (
		width = 760
		left  = 170 // where the bars start
		span  = 420 // of the longest bar
		pitch = 13  // from one bar to the next
		gap   = 8   // between groups
	)
	var body strings.Builder
	y := 44
	for _, group := range c.groups {
		middle := y + pitch*len(c.bars[group])/2 + 3
		fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end" font-size="13">%s</text>`+"\n", left-10, middle, html.EscapeString(group))
		for _, b := range c.bars[group] {
			colour := colours[slices.Index(c.series, b.name)%len(colours)]
			length := max(span*b.value/c.longest, 1)
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/>`, left, y, length, pitch-2, colour)
			fmt.Fprintf(&body, `<text x="%.1f" y="%d">%s <tspan fill="#666">%s</tspan></text>`+"\n",
				left+length+6, y+pitch-4, fmt.Sprintf(c.format, b.value), html.EscapeString(b.name))
			y += pitch
		}
		y += gap
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="11">
<rect width="100%%" height="100%%" fill="white"/>
<text x="16" y="26" font-size="15" font-weight="bold">%[3]s</text>
%[4]s</svg>
`, width, y, html.EscapeString(c.title), &body)
}
