package history

import (
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/wire"
)

// sets plays a conversation on a server, and returns the number of each DataRow's set. A step is
// a direction, a type and a body, in which a bar stands for a zero byte.
func sets(steps ...string) (numbers string) {
	h := New(wire.FromServer)
	h.Sending(wire.Whole(wire.ReadyForQuery, []byte("I")))
	number, ended := byte('0'), true
	for _, step := range steps {
		for message := range strings.SplitSeq(step[1:], " & ") {
			piece := wire.Whole(message[0], []byte(strings.ReplaceAll(message[1:], "|", "\x00")))
			if step[0] == '>' {
				h.Received(piece)
				continue
			}
			ended = h.Sending(piece) != Nothing || ended
			if piece.Type != wire.DataRow {
				continue
			}
			if ended {
				number++
			}
			numbers, ended = numbers+string(number), false
		}
	}
	return numbers
}

func TestWhichRowsShareASet(t *testing.T) {
	const (
		fetch, fetched   = ">QFETCH 9 FROM c|", "<T & D & CFETCH 1| & ZT"
		execute, page    = ">Ep| & S", "<D & s & ZT"
		open             = ">Ps|SELECT 1| & Bp|s| & Ep| & S"
		query, selected  = ">QSELECT 1|", "<T & D & CSELECT 1| & ZT"
		prepared, reused = ">Pf|FETCH c| & B|f| & E| & S", ">B|f| & E| & S"
	)
	for name, c := range map[string]struct {
		steps []string
		want  string
	}{
		"one result, with a notice":    {[]string{query, "<T & D & N & D & CSELECT 2| & ZI"}, "11"},
		"two statements in a query":    {[]string{query, "<T & D & CSELECT 1| & T & D & CSELECT 1| & ZI"}, "12"},
		"a pipeline":                   {[]string{">B|s| & E| & B|s| & E| & S", "<2 & D & CSELECT 1| & 2 & D & CSELECT 1| & ZI"}, "12"},
		"an error":                     {[]string{query, "<D & E & ZI", query, selected}, "12"},
		"a cursor":                     {[]string{fetch, fetched, fetch, fetched, ">Qfetch forward 5 in c;|", fetched}, "111"},
		"two cursors":                  {[]string{fetch, fetched, ">QFETCH 9 FROM d|", fetched, fetch, fetched}, "123"},
		"a statement between pages":    {[]string{fetch, fetched, query, selected, fetch, fetched, fetch, fetched}, "1233"},
		"a cursor declared again":      {[]string{fetch, fetched, ">QCLOSE c; DECLARE c CURSOR FOR TABLE t|", "<C & ZT", fetch, fetched}, "12"},
		"two fetches in a query":       {[]string{">QFETCH c; FETCH d|", "<T & D & CFETCH 1| & T & D & CFETCH 1| & ZT"}, "12"},
		"two cursors in a pipeline":    {[]string{fetch, ">QFETCH d|", fetched, fetched}, "12"},
		"a portal":                     {[]string{open, page, execute, page, execute, "<D & CSELECT 1| & ZT", open, page}, "1112"},
		"a portal, with Flush":         {[]string{">Bp|s| & Ep| & H", "<2 & D & s", ">Ep| & H", "<D & s"}, "11"},
		"a portal bound again":         {[]string{">Bp|s| & Ep| & H", "<2 & D & s", ">CPp| & Bp|t| & Ep| & H", "<3 & 2 & D & s"}, "12"},
		"two portals":                  {[]string{open, page, ">Eq| & S", page, execute, page}, "123"},
		"two portals in a cycle":       {[]string{">Ep| & Eq| & Eq| & S", "<D & s & D & s & D & s & ZT"}, "123"},
		"a prepared FETCH":             {[]string{prepared, fetched, reused, fetched, reused, fetched}, "111"},
		"its name parsed again":        {[]string{prepared, fetched, ">Pf|TABLE t| & B|f| & E| & S", selected}, "12"},
		"its name prepared again":      {[]string{prepared, fetched, ">QDEALLOCATE f; Prepare f AS TABLE t|", "<C & ZT", ">QFETCH c|", fetched, reused, selected}, "123"},
		"requests that were not shown": {[]string{fetched, fetched}, "12"},
	} {
		if got := sets(c.steps...); got != c.want {
			t.Errorf("%s: the rows are in the sets %s, want %s", name, got, c.want)
		}
	}
}

func TestWhatCountsAsOneFetch(t *testing.T) {
	for text, want := range map[string]string{
		"FETCH c":                              "c",
		"FETCH FORWARD 100 FROM _psql_cursor":  "_psql_cursor",
		" fetch\n-5 in Größe ;; ":              "Größe",
		`FETCH FORWARD 2000 FROM "my; cursor"`: `"my; cursor"`,
		"FETCH":                                "",
		"":                                     "",
		"SELECT c":                             "",
		"FETCH c; TABLE t":                     "",
		"FETCH 1;FETCH d":                      "",
		"FETCH --\n c":                         "",
		`FETCH "c"; FETCH "d"`:                 "",
		"FETCH 1 FROM c/**/":                   "",
	} {
		if got := fetchedCursor([]byte(text)); string(got) != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAnyOtherRequestEndsACopy(t *testing.T) {
	h := New(wire.FromClient)
	var got []End
	for _, typ := range []byte("ddQdd") {
		got = append(got, h.Sending(wire.Whole(typ, nil)))
	}
	if got[1] != Nothing || got[2] != Set || got[4] != Nothing {
		t.Errorf("got %v", got)
	}
}
