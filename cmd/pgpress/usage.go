package main

import (
	"fmt"
	"regexp"

	"github.com/spf13/cobra"
)

const helpWidth = 100

// optionalValue matches pflag's `--trace FILE[="-"]`, which suggests that the
// equals sign may be left out.
var optionalValue = regexp.MustCompile(`(--[\w-]+) (\w+)\[="[^"]*"\]`)

// printUsage is the part of a command's help that follows its description.
func printUsage(cmd *cobra.Command) error {
	flags := optionalValue.ReplaceAllStringFunc(cmd.Flags().FlagUsagesWrapped(helpWidth), func(flag string) string {
		return fmt.Sprintf("%-*s", len(flag), optionalValue.ReplaceAllString(flag, "$1[=$2]"))
	})
	_, err := fmt.Fprintf(cmd.OutOrStderr(), "Usage:\n  pgpress %s\n\nExamples:\n%s\n\nFlags:\n%s\n%s\n", cmd.Use, cmd.Example, flags, environmentHelp)
	return err
}
