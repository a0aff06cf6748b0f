package startup

import "strings"

// SplitOptions takes the settings that owns accepts out of the "options" startup
// parameter, and returns the other words as they were written. It reads
// "-c name=value", "-cname=value" and "--name=value". As in PostgreSQL, spaces
// divide words and a backslash protects the next character.
func SplitOptions(options string, owns func(name string) bool) (ours []Parameter, rest string) {
	var others []string
	for words := splitWords(options); len(words) > 0; {
		setting, n := leadingSetting(words)
		if name, value, _ := strings.Cut(setting, "="); owns(name) {
			ours = append(ours, Parameter{name, value})
		} else {
			for _, w := range words[:n] {
				others = append(others, w.written)
			}
		}
		words = words[n:]
	}
	if ours == nil {
		return nil, options
	}
	return ours, strings.Join(others, " ")
}

// leadingSetting returns the "name=value", if any, that the first n words give.
func leadingSetting(words []word) (setting string, n int) {
	switch first := words[0].meant; {
	case first == "-c" && len(words) > 1:
		return words[1].meant, 2
	case strings.HasPrefix(first, "-c"), strings.HasPrefix(first, "--"):
		return first[2:], 1
	}
	return "", 1
}

const spaces = " \t\n\v\f\r"

type word struct{ written, meant string }

func splitWords(s string) []word {
	var words []word
	s = strings.TrimLeft(s, spaces)
	for s != "" {
		var meant []byte
		end := 0
		for ; end < len(s) && strings.IndexByte(spaces, s[end]) < 0; end++ {
			if s[end] == '\\' {
				end++
				if end == len(s) {
					break
				}
			}
			meant = append(meant, s[end])
		}
		words = append(words, word{s[:end], string(meant)})
		s = strings.TrimLeft(s[end:], spaces)
	}
	return words
}

// The protocol options that pgpress answers.
const (
	OptionData     = "_pq_.compression"
	OptionMessages = "_pq_.supported_compressions"
	OptionPrefix   = "_pq_.pgpress_"
)

// IsOurOption reports whether a parameter is one of those.
func IsOurOption(name string) bool {
	return name == OptionData || name == OptionMessages || strings.HasPrefix(name, OptionPrefix)
}
