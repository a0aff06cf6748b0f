package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/examples/internal/servertest"
)

func TestDemo(t *testing.T) {
	var out strings.Builder
	servertest.Check(t, run(t.Context(), servertest.Orders, &out))

	large, small, _ := strings.Cut(out.String(), "small queries")
	small, batch, _ := strings.Cut(small, "INSERTs")
	for table, rows := range map[string]int{large: servertest.Orders, small: smallQueries, batch: batchRows} {
		if want := fmt.Sprintf("the same %d rows", rows); !strings.Contains(table, want) {
			t.Errorf("no %q in:\n%s", want, table)
		}
		if ratio(t, table, "plain") != 1 || ratio(t, table, "pgpress's default") <= ratio(t, table, "CompressedData, zstd") {
			t.Errorf("want the default to beat the standard format:\n%s", table)
		}
	}
	lz4 := ratio(t, large, "CompressedMessages, lz4")
	if lz4 < 2 || ratio(t, large, "CompressedMessages, zstd") <= lz4 || ratio(t, large, "CompressedData, zstd") <= lz4 {
		t.Errorf("want lz4 to halve the bytes, and zstd to beat it:\n%s", large)
	}
}

func ratio(t *testing.T, table, mode string) float64 {
	match := regexp.MustCompile(`(?m)^` + mode + ` +\d+ +([\d.]+)x +\d+ ms$`).FindStringSubmatch(table)
	if match == nil {
		t.Fatalf("no line for %s in:\n%s", mode, table)
	}
	value, err := strconv.ParseFloat(match[1], 64)
	servertest.Check(t, err)
	return value
}
