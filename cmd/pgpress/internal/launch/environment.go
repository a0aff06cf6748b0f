package launch

import (
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
)

// An environment holds the variables that the command gets in place of ours.
// The user's own variables for TLS stay. libpq ignores them on a Unix socket,
// and they go on protecting a connection that the command makes around us.
type environment map[string]string

// withheld lists the variables that would lead the command past the listener,
// or ask of it what only the upstream has.
var withheld = []string{"PGHOSTADDR", "PGSERVICE", "PGCOMPRESSION", "PGSSLNEGOTIATION"}

// newEnvironment leads the command to the sockets in the given directories.
func newEnvironment(upstream *conninfo.Info, dirs []string, port string) environment {
	e := environment(upstream.Keywords.Variables())
	e["PGHOST"] = strings.Join(dirs, ",")
	e["PGPORT"] = port
	// The command must outwait our attempt on each host.
	timeout := int(upstream.ConnectTimeout.Seconds()) * (len(upstream.Hosts) + 1)
	if timeout > 0 || os.Getenv("PGCONNECT_TIMEOUT") != "" {
		e["PGCONNECT_TIMEOUT"] = strconv.Itoa(min(timeout, math.MaxInt32))
	}
	return e
}

func (e environment) list() []string {
	list := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := e[name]
		return replaced || slices.Contains(withheld, name)
	})
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, name+"="+e[name])
	}
	return list
}
