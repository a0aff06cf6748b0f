package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

var (
	onOrOff = []string{"on", "off"}
	methods = []string{"zstd", "lz4", "gzip"}
)

// flagChoices has the values of the flags that take one of a few words.
var flagChoices = map[string][]string{
	"compression": append([]string{"off", "prefer"}, methods...),
	"format":      {"data", "messages"},
	"scope":       {"rows", "all"},
	"log-level":   {"debug", "info", "warn", "error"},
	"log-format":  {"text", "json"},
}

// settingChoices has every setting of serve's -c, with its values unless they are numbers.
var settingChoices = map[string][]string{
	"protocol_backend_compression":                    append([]string{"none"}, methods...),
	"protocol_backend_compression_allowed_algorithms": methods,
	"protocol_backend_compression_number_messages":    nil,
	"protocol_backend_compression_threshold":          nil,
	"protocol_backend_compression_transaction_frame":  onOrOff,
	"protocol_compression":                            {"zstd", "off"},
	"pgpress.adaptive":                                onOrOff,
	"pgpress.allow_columns":                           onOrOff,
	"pgpress.allow_repeats":                           onOrOff,
	"pgpress.allow_scope_all":                         onOrOff,
	"pgpress.max_level":                               nil,
	"pgpress.max_window":                              nil,
}

// registerCompletions covers those of the flags that the command has. Cobra
// reports the others as errors.
func registerCompletions(cmd *cobra.Command) {
	for name, choices := range flagChoices {
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	}
	_ = cmd.RegisterFlagCompletionFunc("set", completeSetting)
}

// completeSetting offers the names, and after the equals sign that setting's values.
func completeSetting(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var offers []string
	if name, _, hasName := strings.Cut(typed, "="); hasName {
		for _, choice := range settingChoices[name] {
			offers = append(offers, name+"="+choice)
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
	for _, name := range slices.Sorted(maps.Keys(settingChoices)) {
		offers = append(offers, name+"=")
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
