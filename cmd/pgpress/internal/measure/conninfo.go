package measure

import (
	"context"
	"regexp"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
)

var databaseName = regexp.MustCompile(`^[\pL_][\pL\d_-]*$`)

// ParseConninfo reads a database's name, as psql does, or else what
// [conninfo.Parse] reads. It asks for no compression: the reply must come plain.
func ParseConninfo(text string) (*pgconn.Config, error) {
	if databaseName.MatchString(text) {
		text = "dbname=" + text
	}
	info, err := conninfo.Parse(text)
	if err != nil {
		return nil, err
	}
	if info.Keywords.Get("hostaddr") != "" {
		info.Config.LookupFunc = lookupIn(info.Hosts)
	}
	return info.Config, nil
}

// lookupIn stands in for hostaddr, which pgconn lacks.
func lookupIn(hosts []*conninfo.Host) pgconn.LookupFunc {
	return func(_ context.Context, name string) (addresses []string, _ error) {
		for _, h := range hosts {
			if h.Name == name {
				addresses = append(addresses, h.Address)
			}
		}
		return addresses, nil
	}
}
