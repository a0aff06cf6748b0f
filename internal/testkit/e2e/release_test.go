//go:build slow && unix

package e2e

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/testkit/command"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/pgwire"
)

// A releasedMode is a way to run the pair with the last release at one end.
type releasedMode struct {
	mode
	offers []string // extensions
}

var (
	byDefault = []string{"columns", "repeats"}

	// releasedModes keep their flags, since both releases must take them.
	releasedModes = []releasedMode{
		{mode{name: "default", compressesCopy: true}, byDefault},
		{mode{name: "data", connect: []string{"--format=data"}, compressesCopy: true}, nil},
		{mode{name: "messages", connect: []string{"--format=messages"}}, nil},
		{mode{name: "zstd", connect: []string{"-Z", "zstd"}, compressesCopy: true}, byDefault},
		{mode{name: "lz4", connect: []string{"-Z", "lz4"}}, nil},
		{mode{name: "gzip", connect: []string{"-Z", "gzip"}}, nil},
		{mode{name: "level", connect: []string{"-Z", "zstd:5"}, compressesCopy: true}, byDefault},
		{mode{name: "level-in-data", connect: []string{"--format=data", "--compression-level=5"}, compressesCopy: true}, nil},
		{mode{name: "columns", connect: []string{"--format=data", "--columns"}, compressesCopy: true}, []string{"columns"}},
		{scopeAll, []string{"columns", "repeats", "scope_all"}},
		{mode{name: "data-scope-all", connect: []string{"--format=data", "--scope=all"}, serve: scopeAll.serve, compressesCopy: true}, []string{"scope_all"}},
	}
)

// TestLastRelease puts the last release at one end of the pair, and today's command
// at the other. They must use each extension whose version they share, and no other.
func TestLastRelease(t *testing.T) {
	t.Parallel()
	released := buildLastRelease(t)
	db := startDatabase(t, pgtest.Options{})
	direct := db.recordDirectly()
	theirs, ours := db.extensionVersions(released), db.extensionVersions(pgpress)
	differs := func(extension string) bool { return theirs[extension] != ours[extension] }
	for name, r := range map[string]route{
		"as serve":   {serveBinary: released},
		"as connect": {connectBinary: released},
	} {
		for _, m := range releasedModes {
			t.Run(name+"/"+m.name, func(t *testing.T) {
				t.Parallel()
				db := &database{db.Cluster, t}
				p := startPair(db, m.mode, r)
				c := db.dial(p.addr())
				direct.compareResults(p, c)
				direct.compareCopies(p, c)
				direct.compareShortQueries(p, c)
				want := slices.DeleteFunc(slices.Clone(m.offers), differs)
				for _, end := range []*proxy{p.serve, p.connect} {
					if got := end.extensionsInUse(); !slices.Equal(got, want) {
						t.Errorf("%s uses the extensions %q, want %q: the versions are %v and %v", end.name(), got, want, theirs, ours)
					}
				}
			})
		}
	}
}

func buildLastRelease(t *testing.T) string {
	binary := pgpress + "-released"
	err := command.BuildLastRelease(binary)
	if errors.Is(err, command.ErrNoRelease) {
		t.Skipf("%v, so nothing was run against it", err)
	}
	pgtest.Check(t, err)
	return binary
}

// extensionVersions reads them from the startup packet that a binary's connect sends.
func (db *database) extensionVersions(binary string) map[string]string {
	upstream, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(pgtest.Host)})
	pgtest.Check(db.t, err)
	defer upstream.Close()
	upstream.SetDeadline(time.Now().Add(patience))
	connect := &proxy{db: db, entrance: newRelay(db.t), binary: binary,
		args: []string{"connect", "--scope=all", "--upstream", fmt.Sprintf("postgres://%s?sslmode=disable", upstream.Addr())}}
	connect.start()
	db.start("psql", "-X", url(connect.addr, pgtest.Database))

	conn, err := upstream.Accept()
	pgtest.Check(db.t, err)
	defer conn.Close()
	packet, err := pgwire.ReadStartup(conn)
	pgtest.Check(db.t, err)
	versions := map[string]string{}
	for name, value := range packet.(*pgproto3.StartupMessage).Parameters {
		if extension, ok := strings.CutPrefix(name, "_pq_.pgpress_"); ok {
			versions[extension] = value
		}
	}
	return versions
}

var extensionInUse = regexp.MustCompile(`(?m)^pgpress_extension_logins_total\{extension="(columns|repeats|scope_all)"\} [1-9]`)

// extensionsInUse returns those that the last release knows, in alphabetical order.
func (p *proxy) extensionsInUse() (names []string) {
	response, err := http.Get("http://" + p.metrics + "/metrics")
	pgtest.Check(p.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	pgtest.Check(p.t, err)
	for _, match := range extensionInUse.FindAllSubmatch(page, -1) {
		names = append(names, string(match[1]))
	}
	return names
}

var (
	resultFormats = []int16{pgproto3.TextFormat, pgproto3.BinaryFormat}
	copyFormats   = []string{"text", "csv", "binary"}
)

// A recording has the table orders as a direct connection delivers it.
type recording struct {
	results map[int16]string  // by format
	copies  map[string]string // by format
	short   string
}

func (db *database) recordDirectly() recording {
	c := db.dial(db.Addr())
	r := recording{results: map[int16]string{}, copies: map[string]string{}, short: c.shortResults(db.t)}
	for _, format := range resultFormats {
		r.results[format] = c.result(db.t, allOrders, format)
	}
	for _, format := range copyFormats {
		r.copies[format] = c.copyOut(db.t, allOrders, format)
	}
	return r
}

// releasedShare is what the weakest algorithm, lz4, must bring orders down to.
const releasedShare = 0.45

func (r recording) compareResults(p *pair, c client) {
	for format, want := range r.results {
		p.savesDownstream(releasedShare, func() {
			same(p.t, fmt.Sprint("rows in format ", format), c.result(p.t, allOrders, format), want)
		})
	}
}

// compareCopies sends each recorded COPY to the server, and fetches it again.
func (r recording) compareCopies(p *pair, c client) {
	for format, want := range r.copies {
		table := "copy_" + format
		pgtest.Check(p.t, c.Exec(c.ctx, "CREATE TEMPORARY TABLE "+table+" (LIKE orders)").Close())
		p.savesUpstream(releasedShare, func() {
			_, err := c.CopyFrom(c.ctx, strings.NewReader(want), "COPY "+table+" FROM STDIN (FORMAT "+format+")")
			pgtest.Check(p.t, err)
		})
		p.savesDownstream(releasedShare, func() {
			same(p.t, "COPY in format "+format, c.copyOut(p.t, "TABLE "+table+" ORDER BY id", format), want)
		})
	}
}

// compareShortQueries also shows that scope all compresses queries, whatever else the ends share.
func (r recording) compareShortQueries(p *pair, c client) {
	compare := func() { same(p.t, "short results", c.shortResults(p.t), r.short) }
	if slices.Contains(p.mode.connect, "--scope=all") {
		p.savesUpstream(0.5, compare)
	} else {
		compare()
	}
}

// result returns a query's rows, with each value's length before it.
func (c client) result(t *testing.T, query string, format int16) string {
	var text []byte
	rows := c.ExecParams(c.ctx, query, nil, nil, nil, []int16{format})
	for rows.NextRow() {
		for _, value := range rows.Values() {
			if value == nil {
				text = append(text, "null "...)
			} else {
				text = fmt.Appendf(text, "%d:%s ", len(value), value)
			}
		}
		text = append(text, '\n')
	}
	_, err := rows.Close()
	pgtest.Check(t, err)
	return string(text)
}

func (c client) shortResults(t *testing.T) string {
	var text strings.Builder
	for limit := range 30 {
		text.WriteString(c.result(t, fmt.Sprint("SELECT * FROM orders LIMIT ", limit), pgproto3.TextFormat))
	}
	return text.String()
}

func (c client) copyOut(t *testing.T, query, format string) string {
	var text strings.Builder
	_, err := c.CopyTo(c.ctx, &text, "COPY ("+query+") TO STDOUT (FORMAT "+format+")")
	pgtest.Check(t, err)
	return text.String()
}
