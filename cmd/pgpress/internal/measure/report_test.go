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
	Plain: Result{Format: "plain", Method: "none", Bytes: 100_000_000},
	Compressed: []Result{
		{Format: "data", Method: "zstd:9", Bytes: 5_000_000, Compress: 500 * time.Millisecond, Decompress: 2 * time.Millisecond},
	},
}

func TestTable(t *testing.T) {
	const want = `  format  method      bytes   ratio  compress  decompress  10 Mbit/s  100 Mbit/s  1 Gbit/s
   plain    none  100000000   1.00x         -           -      1m20s      8.00 s    800 ms
    data  zstd:9    5000000  20.00x    500 ms     2.00 ms     4.00 s      500 ms    500 ms

Rows: 7.`
	var out strings.Builder
	if err := sample.WriteTable(&out); err != nil || !strings.HasPrefix(out.String(), want) {
		t.Errorf("got %v and\n%s\nwant\n%s", err, &out, want)
	}
}

func TestJSON(t *testing.T) {
	const expected = `{"rows": 7, "plain_bytes": 100000000, "results": [
		{"format": "plain", "method": "none", "bytes": 100000000, "ratio": 1,
		 "compress_cpu_seconds": 0, "decompress_cpu_seconds": 0,
		 "transfer_seconds": {"10mbit": 80, "100mbit": 8, "1gbit": 0.8}},
		{"format": "data", "method": "zstd:9", "bytes": 5000000, "ratio": 20,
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
