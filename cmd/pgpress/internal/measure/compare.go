package measure

import (
	"fmt"
	"io"
)

// chunkSize is the most that is held of a reply.
const chunkSize = 256 << 10

// A comparison passes the replies of one session through a link for each candidate.
type comparison struct {
	encrypted encryption
	links     []*link
	report    Report // whose Compressed are in the order of the links
}

func newComparison(encrypted encryption) (*comparison, error) {
	c := &comparison{encrypted: encrypted, report: Report{Plain: Result{Flags: plainFlags, Format: "plain", Method: "none"}}}
	for _, candidate := range candidates {
		l, err := newLink(candidate, atEndOfReply, encrypted)
		if err == nil {
			c.links = append(c.links, l)
			err = l.logIn()
		}
		if err != nil {
			c.close()
			return nil, fmt.Errorf("%s in the %s format: %w", candidate.method, candidate.format, err)
		}
		c.report.Compressed = append(c.report.Compressed, candidate.blankResult())
	}
	return c, nil
}

// add streams one reply into the report.
func (c *comparison) add(src io.Reader, progress func(Progress)) error {
	var r reply
	chunk := make([]byte, chunkSize)
	for !r.done {
		n, err := io.ReadAtLeast(src, chunk, 1)
		if err != nil {
			return fmt.Errorf("the connection was lost after %d rows: %w", r.Rows, err)
		}
		if err := r.scan(chunk[:n]); err != nil {
			return err
		}
		for i, l := range c.links {
			cost, err := l.toClient(chunk[:n])
			if err != nil {
				return err
			}
			c.report.Compressed[i].add(cost)
		}
		progress(Progress{Rows: c.report.Rows + r.Rows, Bytes: c.report.Plain.Bytes + c.encrypted.carried(r.Bytes, postgresRecord)})
	}
	c.report.Rows += r.Rows
	c.report.Plain.Bytes += c.encrypted.carried(r.Bytes, postgresRecord)
	return nil
}

func (c *comparison) close() {
	for _, l := range c.links {
		l.close()
	}
}
