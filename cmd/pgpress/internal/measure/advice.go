package measure

import "fmt"

// plainFlags ask for no compression.
const plainFlags = "-Z off"

// worthwhile is the share of the bytes that a flag must save to be recommended.
const worthwhile = 0.1

// An advice names the flags to use.
type advice struct {
	flags     string
	sentences string
}

// advise picks among the choices, given the bytes that each would have sent.
func advise(plain int64, sent []int64) advice {
	best := 0
	for i, bytes := range sent {
		if bytes < sent[best] && saving(sent[0], bytes) >= worthwhile {
			best = i
		}
	}
	choice := choices[best]
	saved := 100 * saving(plain, sent[best])
	switch {
	case sent[best] >= plain:
		return advice{plainFlags, "Use -Z off, or no pgpress: compression saves nothing here."}
	case best == 0:
		return advice{"", fmt.Sprintf("Use no flags: the default saves %.1f%%.", saved)}
	}
	text := fmt.Sprintf("Use %s: it saves %.1f%%, and the default %.1f%%.", choice.flags, saved, 100*saving(plain, sent[0]))
	if choice.extensions.ScopeAll {
		text = "With --scope all, sizes can reveal one query's values to whoever can send another on the same\n" +
			"connection, so pgpress serve must permit it with -c pgpress.allow_scope_all=on.\n" + text
	}
	return advice{choice.flags, text}
}

// saving is the share by which after is less than before.
func saving(before, after int64) float64 {
	if before == 0 {
		return 0
	}
	return float64(before-after) / float64(before)
}

// label is how a table shows a result's flags.
func label(flags string) string {
	switch flags {
	case "":
		return "default"
	case plainFlags:
		return "plain"
	}
	return flags
}
