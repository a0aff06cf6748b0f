//go:build linux

package main

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgpress/pgpress/internal/wire"
)

// A recording is a real client's conversation with a real server.
// docs/contributing.md describes its file.
type recording struct {
	name string
	talk conversation
}

// A kind is a class of recordings, which a file's name shows, with the default's targets.
type kind struct {
	name               string
	patterns           []string
	share              target // of plain
	toZstd, toStandard target // sending speed
}

// A recording is of the first kind that matches its name.
var kinds = []kind{
	{name: "Single writes", patterns: []string{"write_*single*", "write_dump-inserts_*"}, share: atMost(0.40)},
	{name: "Batch writes", patterns: []string{"write_*"}, share: atMost(0.08), toZstd: atLeast(0.5)},
	{name: "OLTP", patterns: []string{"oltp_*"}, share: atMost(0.33)},
	{name: "Pages", patterns: []string{"page_*"}, share: atMost(0.062)},
	{name: "Logical, small commits", patterns: []string{"logical_*small*", "logical_*trickle*"}, share: atMost(0.25), toStandard: atLeast(0.7)},
	{name: "Logical, large commits", patterns: []string{"logical_*"}, share: atMost(0.042), toStandard: atLeast(0.7)},
	{name: "WAL", patterns: []string{"wal_*"}, share: atMost(0.185), toStandard: atLeast(0.7)},
	{name: "Base backup", patterns: []string{"basebackup_*"}, share: atMost(0.215), toStandard: atLeast(0.7)},
	{name: "Others", patterns: []string{"*"}},
}

func (k kind) matches(name string) bool {
	return slices.ContainsFunc(k.patterns, func(pattern string) bool { return get(filepath.Match(pattern, name)) })
}

// A group has the recordings of one kind.
type group struct {
	kind
	recordings []recording
}

// loadRecordings reads the files whose names match a pattern, and sorts them into kinds.
func loadRecordings(dir, pattern string) (groups []group) {
	const suffix = ".talk.zst"
	names := namesIn(dir, suffix, pattern)
	for _, k := range kinds {
		g := group{kind: k}
		for _, name := range names {
			if k.matches(name) {
				g.recordings = append(g.recordings, recording{name, loadTurns(filepath.Join(dir, name+suffix))})
			}
		}
		names = slices.DeleteFunc(names, k.matches)
		if len(g.recordings) > 0 {
			groups = append(groups, g)
		}
	}
	return groups
}

func loadTurns(file string) (talk conversation) {
	const (
		marks      = "><" // by side
		headerSize = 5
	)
	var unfinished [2][]byte // by side, the start of a message whose end is in a later turn
	for data := loadZstd(file); len(data) > 0; {
		sender := strings.IndexByte(marks, data[0])
		if sender < 0 || len(data) < headerSize || int64(binary.BigEndian.Uint32(data[1:])) > int64(len(data)-headerSize) {
			must(fmt.Errorf("%s: turn %d has no direction, or is cut short", file, len(talk)+1))
		}
		plain := data[headerSize:][:binary.BigEndian.Uint32(data[1:])]
		data = data[headerSize+len(plain):]

		sent := slices.Concat(unfinished[sender], plain)
		whole, _ := wire.Span(sent, wire.AllBut())
		unfinished[sender] = sent[whole:]
		talk = append(talk, turn{sender: side(sender), plain: plain, due: sent[:whole], writeSize: max(len(plain), 1), measured: true})
	}
	if talk.plainSize() == 0 || len(unfinished[client])+len(unfinished[server]) > 0 {
		must(fmt.Errorf("%s is empty, or ends inside a message", file))
	}
	return talk
}
