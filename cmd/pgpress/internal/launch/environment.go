package launch

import (
	"maps"
	"os"
	"slices"
	"strings"
)

// An environment holds the variables that the command gets in place of ours.
// Those for TLS do nothing on a Unix socket, but go on protecting a connection
// that the command makes around us.
type environment map[string]string

// withheld lists the variables that would lead the command past the listener,
// or ask of it what only the upstream has.
var withheld = []string{"PGHOSTADDR", "PGSERVICE", "PGCOMPRESSION"}

func (e environment) list() []string {
	list := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := e[name]
		return replaced || slices.Contains(withheld, name)
	})
	for _, name := range slices.Sorted(maps.Keys(e)) {
		if !slices.Contains(withheld, name) {
			list = append(list, name+"="+e[name])
		}
	}
	return list
}
