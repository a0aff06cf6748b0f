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

	if want := fmt.Sprintf("the same %d rows", servertest.Orders); !strings.Contains(out.String(), want) {
		t.Errorf("no %q in:\n%s", want, &out)
	}
	ratio := func(mode string) float64 {
		match := regexp.MustCompile(`(?m)^` + mode + ` +\d+ +([\d.]+)x +\d+ ms$`).FindStringSubmatch(out.String())
		if match == nil {
			t.Fatalf("no line for %s in:\n%s", mode, &out)
		}
		value, err := strconv.ParseFloat(match[1], 64)
		servertest.Check(t, err)
		return value
	}
	lz4 := ratio("CompressedMessages +lz4")
	if ratio("plain +-") != 1 || lz4 < 2 || ratio("CompressedMessages +zstd") <= lz4 || ratio("CompressedData +zstd") <= lz4 {
		t.Errorf("want lz4 to halve the bytes, and zstd to beat it:\n%s", &out)
	}
}
