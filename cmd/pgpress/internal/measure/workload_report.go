package measure

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// A WorkloadReport compares the ways to carry whole connections.
type WorkloadReport struct {
	Connections int64
	Plain       Traffic
	Compressed  []Traffic // for each of the choices
}

// Traffic is the cost of one way in both directions.
type Traffic struct {
	Flags              string
	ToClient, ToServer Cost
}

func (t Traffic) both() Cost {
	sum := t.ToClient
	sum.add(t.ToServer)
	return sum
}

func (r *WorkloadReport) advice() advice {
	var sent []int64
	for _, t := range r.Compressed {
		sent = append(sent, t.both().Bytes)
	}
	return advise(r.Plain.both().Bytes, sent)
}

// WriteTable writes the report for people.
func (r *WorkloadReport) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "flags\tto client\tsaved\tto server\tsaved\tboth\tsaved\tcompress\tdecompress\t")
	for _, t := range slices.Concat(r.Compressed, []Traffic{r.Plain}) {
		cells := func(cost, plain Cost) string {
			return fmt.Sprintf("%d\t%.1f%%", cost.Bytes, 100*saving(plain.Bytes, cost.Bytes))
		}
		both := t.both()
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t\n", label(t.Flags),
			cells(t.ToClient, r.Plain.ToClient), cells(t.ToServer, r.Plain.ToServer), cells(both, r.Plain.both()),
			formatDuration(both.Compress), formatDuration(both.Decompress))
	}
	fmt.Fprintf(table, "\nConnections: %d. Sizes are in bytes. Compress and decompress are CPU time on this machine.\n", r.Connections)
	fmt.Fprintln(table, r.advice().sentences)
	return table.Flush()
}

type jsonWorkload struct {
	Connections      int64         `json:"connections"`
	PlainBytes       int64         `json:"plain_bytes"`
	Results          []jsonTraffic `json:"results"`
	RecommendedFlags string        `json:"recommended_flags"`
}

type jsonTraffic struct {
	Flags      string  `json:"flags"`
	Bytes      int64   `json:"bytes"`
	ToClient   int64   `json:"to_client_bytes"`
	ToServer   int64   `json:"to_server_bytes"`
	Compress   float64 `json:"compress_cpu_seconds"`
	Decompress float64 `json:"decompress_cpu_seconds"`
}

// WriteJSON writes the report for programs.
func (r *WorkloadReport) WriteJSON(w io.Writer) error {
	out := jsonWorkload{Connections: r.Connections, PlainBytes: r.Plain.both().Bytes, RecommendedFlags: r.advice().flags}
	for _, t := range slices.Concat([]Traffic{r.Plain}, r.Compressed) {
		both := t.both()
		out.Results = append(out.Results, jsonTraffic{
			Flags: t.Flags, Bytes: both.Bytes, ToClient: t.ToClient.Bytes, ToServer: t.ToServer.Bytes,
			Compress: both.Compress.Seconds(), Decompress: both.Decompress.Seconds(),
		})
	}
	return writeJSON(w, out)
}
