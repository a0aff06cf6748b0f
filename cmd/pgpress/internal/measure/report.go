package measure

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"
)

// A Report compares the ways to send the replies to some statements.
type Report struct {
	Rows       int64
	Plain      Result
	Compressed []Result
}

// A Result is the cost of one way.
type Result struct {
	Flags          string // that ask for it
	Format, Method string // as --format and -Z take them, or the format "default"
	Extension      string // the flag that asks for it, if any
	Cost
}

// A Cost is what it took to carry some traffic.
type Cost struct {
	Bytes                int64
	Compress, Decompress time.Duration // of CPU
}

func (c *Cost) add(other Cost) {
	c.Bytes += other.Bytes
	c.Compress += other.Compress
	c.Decompress += other.Decompress
}

// speeds are the networks for which transfer times are estimated.
var speeds = []struct {
	heading, key  string
	bitsPerSecond float64
}{
	{"10 Mbit/s", "10mbit", 1e7},
	{"100 Mbit/s", "100mbit", 1e8},
	{"1 Gbit/s", "1gbit", 1e9},
}

// transfer is the time of the slowest stage, since the sender, the network and
// the receiver work at once.
func (r Result) transfer(bitsPerSecond float64) time.Duration {
	network := time.Duration(float64(r.Bytes) * 8 / bitsPerSecond * float64(time.Second))
	return max(network, r.Compress, r.Decompress)
}

func (r *Report) results() []Result { return append([]Result{r.Plain}, r.Compressed...) }

func (r *Report) ratio(of Result) float64 { return float64(r.Plain.Bytes) / float64(of.Bytes) }

func (r *Report) advice() advice {
	var sent []int64
	for _, result := range r.Compressed[:min(len(choices), len(r.Compressed))] {
		sent = append(sent, result.Bytes)
	}
	return advise(r.Plain.Bytes, sent)
}

// WriteTable writes the report for people.
func (r *Report) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "flags\tbytes\tratio\tcompress\tdecompress\t")
	for _, speed := range speeds {
		fmt.Fprint(table, speed.heading, "\t")
	}
	for _, result := range slices.Concat(r.Compressed, []Result{r.Plain}) {
		fmt.Fprintf(table, "\n%s\t%d\t%.2fx\t%s\t%s\t",
			label(result.Flags), result.Bytes, r.ratio(result), formatDuration(result.Compress), formatDuration(result.Decompress))
		for _, speed := range speeds {
			fmt.Fprint(table, formatDuration(result.transfer(speed.bitsPerSecond)), "\t")
		}
	}
	fmt.Fprintf(table, "\n\nRows: %d. Compress and decompress are CPU time on this machine.\n", r.Rows)
	fmt.Fprintln(table, "A transfer is estimated as the slowest of those two and the network.")
	fmt.Fprintln(table, r.advice().sentences)
	return table.Flush()
}

func formatDuration(d time.Duration) string {
	switch {
	case d == 0:
		return "-"
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.2f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return d.Round(time.Second).String()
}

type jsonReport struct {
	Rows             int64        `json:"rows"`
	PlainBytes       int64        `json:"plain_bytes"`
	Results          []jsonResult `json:"results"`
	RecommendedFlags string       `json:"recommended_flags"`
}

type jsonResult struct {
	Flags      string             `json:"flags"`
	Format     string             `json:"format"`
	Method     string             `json:"method"`
	Extension  string             `json:"extension,omitempty"`
	Bytes      int64              `json:"bytes"`
	Ratio      float64            `json:"ratio"`
	Compress   float64            `json:"compress_cpu_seconds"`
	Decompress float64            `json:"decompress_cpu_seconds"`
	Transfer   map[string]float64 `json:"transfer_seconds"`
}

// WriteJSON writes the report for programs.
func (r *Report) WriteJSON(w io.Writer) error {
	out := jsonReport{Rows: r.Rows, PlainBytes: r.Plain.Bytes, RecommendedFlags: r.advice().flags}
	for _, result := range r.results() {
		transfer := map[string]float64{}
		for _, speed := range speeds {
			transfer[speed.key] = result.transfer(speed.bitsPerSecond).Seconds()
		}
		out.Results = append(out.Results, jsonResult{
			Flags: result.Flags, Format: result.Format, Method: result.Method, Extension: result.Extension,
			Bytes: result.Bytes, Ratio: r.ratio(result),
			Compress: result.Compress.Seconds(), Decompress: result.Decompress.Seconds(), Transfer: transfer,
		})
	}
	return writeJSON(w, out)
}

func writeJSON[Report jsonReport | jsonWorkload](w io.Writer, out Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(out)
}
