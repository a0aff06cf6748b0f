package compress_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/compress"
)

func ExampleParseMethod() {
	m, err := compress.ParseMethod("ZSTD: level=9, long")
	fmt.Println(m, err)
	_, err = compress.ParseMethod("lz4:13")
	fmt.Println(err)
	// Output:
	// zstd:level=9,long <nil>
	// lz4 takes a level from 0 to 12, not 13
}

func TestParseMethod(t *testing.T) {
	for text, want := range map[string]string{
		"": "none", "0": "none", "none": "none", "none:0": "none",
		"zstd": "zstd", " Zstd ": "zstd", "zstd:3": "zstd", "zstd:0": "zstd", "zstd:workers=0": "zstd",
		"zstd:9": "zstd:9", "zstd:level=9": "zstd:9", "zstd: LEVEL = 9,": "zstd:9", "zstd:-131072": "zstd:-131072",
		"zstd:long": "zstd:long", "zstd:long=true": "zstd:long", "zstd:long=OFF": "zstd",
		"zstd:long,level=22": "zstd:level=22,long", "lz4": "lz4", "lz4:12": "lz4:12",
		"gzip:6": "gzip", "gzip:level=1": "gzip:1", "5": "gzip:5",
	} {
		if got, err := compress.ParseMethod(text); err != nil || got.String() != want {
			t.Errorf("%q gives %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseMethodNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"brotli": "zstd, lz4", "zstd:": "nothing follows", "zstd:23": "-131072 to 22", "lz4:-1": "0 to 12",
		"zstd:foo": `"foo"`, "zstd:5,long": `"5"`, "zstd:level": "level", "zstd:long=maybe": "on or off",
		"lz4:long=off": "lz4 does not take", "lz4:workers=0": "lz4 does not take", "none:1": "level",
	} {
		_, err := compress.ParseMethod(text)
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%q gives %v; want a syntax error with %q", text, err, want)
		}
	}
	if _, err := compress.ParseMethod("zstd:workers=2"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("workers=2 gives %v", err)
	}
}
