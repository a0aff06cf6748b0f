package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const environmentHelp = `Each flag can also be given as a variable, such as PGPRESS_NAME for --name. A flag wins.`

// fromVariable is the annotation of a flag whose value came from its variable.
const fromVariable = "pgpress_from_variable"

func wasTyped(flag *pflag.Flag) bool {
	_, isFromVariable := flag.Annotations[fromVariable]
	return flag.Changed && !isFromVariable
}

func variableFor(flag *pflag.Flag) string {
	return "PGPRESS_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// takeFlagsFromEnvironment makes the command read a variable for each flag that
// it was not given. Its errors then name the variables that it read, since the
// user does not see them on the command line.
func takeFlagsFromEnvironment(cmd *cobra.Command) {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		variables, err := setFromEnvironment(cmd.Flags())
		if err != nil {
			return err
		}
		err = run(cmd, args)
		if err != nil && len(variables) > 0 {
			return fmt.Errorf("%w (with %s from the environment)", err, strings.Join(variables, ", "))
		}
		return err
	}
}

// setFromEnvironment returns the variables that it used. An empty one counts as unset.
func setFromEnvironment(flags *pflag.FlagSet) (variables []string, err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := variableFor(flag)
		text := strings.TrimSpace(os.Getenv(variable))
		if flag.Changed || flag.Name == "help" || text == "" {
			return
		}
		if invalid := flag.Value.Set(text); invalid != nil {
			err = errors.Join(err, fmt.Errorf("invalid %s: %w", variable, invalid))
		}
		flag.Changed = true
		_ = flags.SetAnnotation(flag.Name, fromVariable, nil) // The flag exists.
		variables = append(variables, variable)
	})
	return variables, err
}
