package measure

import (
	"fmt"
	"io"
)

// chunkSize is the most that is held of the reply.
const chunkSize = 256 << 10

// compare streams a reply through a link for each candidate.
func compare(src io.Reader, progress func(Progress)) (*Report, error) {
	var links []*link
	for _, c := range candidates {
		l, err := newLink(c)
		if err != nil {
			return nil, fmt.Errorf("%s in the %s format: %w", c.method, c.format, err)
		}
		defer l.close()
		links = append(links, l)
	}
	total, err := stream(src, links, progress)
	if err != nil {
		return nil, err
	}
	report := &Report{Rows: total.Rows, Plain: Result{Format: "plain", Method: "none", Bytes: total.Bytes}}
	for _, l := range links {
		report.Compressed = append(report.Compressed, l.result)
	}
	return report, nil
}

func stream(src io.Reader, links []*link, progress func(Progress)) (Progress, error) {
	var r reply
	chunk := make([]byte, chunkSize)
	for !r.done {
		n, err := io.ReadAtLeast(src, chunk, 1)
		if err != nil {
			return Progress{}, fmt.Errorf("the connection was lost after %d rows: %w", r.Rows, err)
		}
		if err := r.scan(chunk[:n]); err != nil {
			return Progress{}, err
		}
		for _, l := range links {
			if err := l.carry(chunk[:n]); err != nil {
				return Progress{}, err
			}
		}
		progress(r.Progress)
	}
	return r.Progress, nil
}
