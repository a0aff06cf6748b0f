//go:build linux

package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// A corpus is a directory of PostgreSQL's replies for real tables.
// docs/contributing.md describes its files.
type corpus struct {
	tables []corpusTable
	known  knownSizes
}

type corpusTable struct {
	name    string
	replies map[string][]byte // by the recording's name: text, binary or copy
}

// A form is a way in which a table crosses a connection.
type form struct {
	name      string
	recording string
	sender    side
	bytes     target // of the default, against the standard format
}

var (
	textForm     = form{name: "text", recording: "text", sender: server, bytes: atMost(0.37)}
	binaryForm   = form{name: "binary", recording: "binary", sender: server, bytes: atMost(0.365)}
	copyToForm   = form{name: "COPY TO", recording: "copy", sender: server, bytes: atMost(0.40)}
	copyFromForm = form{name: "COPY FROM", recording: "copy", sender: client, bytes: atMost(0.50)}

	forms = []form{textForm, binaryForm, copyToForm, copyFromForm}
)

func (t corpusTable) reply(f form) []byte { return t.replies[f.recording] }

func (t corpusTable) conversation(f form) conversation {
	if f.sender == client {
		return upload(t.reply(f))
	}
	return download(t.reply(f))
}

func (c *corpus) largest() corpusTable {
	return slices.MaxFunc(c.tables, func(a, b corpusTable) int { return len(a.reply(textForm)) - len(b.reply(textForm)) })
}

// loadCorpus reads the tables whose names match a pattern.
func loadCorpus(dir, pattern string) *corpus {
	c := &corpus{known: loadKnownSizes(filepath.Join(dir, "bytes.tsv"))}
	for _, name := range namesIn(dir, ".text.zst", pattern) {
		t := corpusTable{name: name, replies: map[string][]byte{}}
		for _, recording := range []string{"text", "binary", "copy"} {
			t.replies[recording] = loadReply(filepath.Join(dir, name+"."+recording+".zst"))
		}
		c.tables = append(c.tables, t)
	}
	return c
}

// namesIn returns the names that match a pattern, among the files with a suffix.
func namesIn(dir, suffix, pattern string) []string {
	var names []string
	for _, entry := range get(os.ReadDir(dir)) {
		if name, ok := strings.CutSuffix(entry.Name(), suffix); ok {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		must(fmt.Errorf("%s holds no file named NAME%s", dir, suffix))
	}
	return matching(names, pattern, func(name string) string { return name })
}

func loadZstd(file string) []byte {
	content, err := zstd.DecodeTo(nil, get(os.ReadFile(file)))
	if err != nil {
		must(fmt.Errorf("%s: %w", file, err))
	}
	return content
}

func loadReply(file string) []byte {
	reply := loadZstd(file)
	if !bytes.HasSuffix(reply, ready) {
		must(fmt.Errorf("%s does not end with ReadyForQuery", file))
	}
	return reply
}

// knownSizes are what other methods have made of the replies.
type knownSizes struct {
	methods []string // in the file's order
	sizes   map[knownSizeKey]int
}

type knownSizeKey struct{ reply, method string }

func (k knownSizes) lookUp(t corpusTable, f form, method string) (size int, ok bool) {
	size, ok = k.sizes[knownSizeKey{reply: t.name + "." + f.recording, method: method}]
	return size, ok
}

// loadKnownSizes reads a file that has a row for each reply and a column for
// each method. A corpus need not have one.
func loadKnownSizes(file string) knownSizes {
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return knownSizes{}
	}
	must(err)
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma = '\t'
	rows, err := reader.ReadAll()
	if err != nil {
		must(fmt.Errorf("%s: %w", file, err))
	}
	if len(rows) == 0 {
		must(fmt.Errorf("%s is empty", file))
	}
	known := knownSizes{methods: rows[0][1:], sizes: map[knownSizeKey]int{}}
	for _, row := range rows[1:] {
		for i, cell := range row[1:] {
			if cell == "-" {
				continue
			}
			size, err := strconv.Atoi(cell)
			if err != nil || size <= 0 {
				must(fmt.Errorf("%s: %s has %q where a size or - belongs", file, row[0], cell))
			}
			known.sizes[knownSizeKey{reply: row[0], method: known.methods[i]}] = size
		}
	}
	return known
}
