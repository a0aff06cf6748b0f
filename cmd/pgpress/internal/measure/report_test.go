package measure

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
)

// The second result is bound by the network at 10 Mbit/s and by the CPU above.
var sample = &Report{
	Rows:  7,
	Plain: Result{Flags: plainFlags, Format: "plain", Method: "none", Cost: Cost{Bytes: 100_000_000}},
	Compressed: []Result{
		{Format: "default", Method: "zstd", Cost: Cost{Bytes: 5_000_000, Compress: 500 * time.Millisecond, Decompress: 2 * time.Millisecond}},
	},
}

func TestTable(t *testing.T) {
	const want = `    flags      bytes   ratio  compress  decompress  10 Mbit/s  100 Mbit/s  1 Gbit/s
  default    5000000  20.00x    500 ms     2.00 ms     4.00 s      500 ms    500 ms
    plain  100000000   1.00x         -           -      1m20s      8.00 s    800 ms

Rows: 7.`
	var out strings.Builder
	if err := sample.WriteTable(&out); err != nil || !strings.HasPrefix(out.String(), want) {
		t.Errorf("got %v and\n%s\nwant\n%s", err, &out, want)
	}
}

func TestJSON(t *testing.T) {
	const expected = `{"rows": 7, "plain_bytes": 100000000, "recommended_flags": "", "results": [
		{"flags": "-Z off", "format": "plain", "method": "none", "bytes": 100000000, "ratio": 1,
		 "compress_cpu_seconds": 0, "decompress_cpu_seconds": 0,
		 "transfer_seconds": {"10mbit": 80, "100mbit": 8, "1gbit": 0.8}},
		{"flags": "", "format": "default", "method": "zstd", "bytes": 5000000, "ratio": 20,
		 "compress_cpu_seconds": 0.5, "decompress_cpu_seconds": 0.002,
		 "transfer_seconds": {"10mbit": 4, "100mbit": 0.5, "1gbit": 0.5}}]}`
	var out strings.Builder
	var got, want any
	for _, err := range []error{
		sample.WriteJSON(&out), json.Unmarshal([]byte(out.String()), &got), json.Unmarshal([]byte(expected), &want),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %s\nwant %s", &out, expected)
	}
}

func TestProgramsFindEachProposalsRowsByFormatMethodAndExtension(t *testing.T) {
	found := map[string]string{}
	for _, c := range candidates {
		result := c.blankResult()
		found[strings.TrimSpace(result.Format+" "+result.Method+" "+result.Extension)] += result.Flags
	}
	for key, want := range map[string]string{
		"data zstd":             "--format data",
		"data zstd:9":           "--format data -Z zstd:9",
		"data zstd --columns":   "--format data --columns",
		"data zstd --scope=all": "--format data --scope all",
		"messages lz4":          "-Z lz4",
	} {
		if found[key] != want {
			t.Errorf("%s finds %q, want %q", key, found[key], want)
		}
	}
}

func TestAdvice(t *testing.T) {
	for want, sent := range map[string][]int64{
		"":            {500, 460, 470, 900},
		"--scope all": {500, 300, 400, 900},
		"-Z zstd:9":   {500, 500, 440, 900},
		"-Z off":      {1010, 1005, 1010, 1000},
	} {
		if got := advise(1000, sent); got.flags != want || !strings.Contains(got.sentences, "Use "+want) {
			t.Errorf("%v: got %+v, want %q", sent, got, want)
		}
	}
}
