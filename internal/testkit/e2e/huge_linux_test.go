//go:build slow

package e2e

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/internal/wire"
)

const (
	hugeSize  = 1<<30 - 1<<10 // PostgreSQL's limit on a message is 1 GiB less 2 bytes
	largeSize = hugeSize / 32

	memoryCap  = 128 << 20
	mostGrowth = 8 << 20 // from the large value to the huge one
)

// The modes take turns, because PostgreSQL needs several GB for its copies of the value.
func TestHugeValue(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	db.query(db.Addr(), "CREATE TABLE digests (value bytea)",
		"CREATE FUNCTION digest() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.value = sha256(NEW.value); RETURN NEW; END'",
		"CREATE TRIGGER digest BEFORE INSERT ON digests FOR EACH ROW EXECUTE FUNCTION digest()")
	for _, m := range costlyModes() {
		t.Run(m.name, func(t *testing.T) { passHugeValue(&database{db.Cluster, t}, m) })
	}
}

func passHugeValue(db *database, m mode) {
	p := startPair(db, m, route{})
	c := db.dialBare(p.addr())
	peaks := map[*proxy]int64{}
	pass := func(size int) {
		p.savesDownstream(0.5, func() { c.echo(size) })
		if m.compressesCopy { // otherwise it would take the parameter's path again
			p.savesUpstream(0.5, func() { c.copyIn(size) })
		}
	}
	proxies := []*proxy{p.connect, p.serve}
	for _, proxy := range proxies {
		db.run("prlimit", fmt.Sprint("--pid=", proxy.cmd.Process.Pid), fmt.Sprint("--data=", memoryCap))
	}
	pass(largeSize)
	for _, proxy := range proxies {
		peaks[proxy] = proxy.peakMemory()
	}
	pass(hugeSize)
	for _, proxy := range proxies {
		before := peaks[proxy]
		after := proxy.peakMemory()
		db.t.Logf("%s peaked at %d KiB for %d bytes, and at %d KiB for %d", proxy.name(), before>>10, largeSize, after>>10, hugeSize)
		if after > before+mostGrowth {
			db.t.Errorf("%s needs more memory for a larger value", proxy.name())
		}
	}
}

// peakMemory is the most that has been resident, as the kernel counts it.
func (p *process) peakMemory() int64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	pgtest.Check(p.t, err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kiB int64
	_, err = fmt.Sscan(line, &kiB)
	pgtest.Check(p.t, err)
	return kiB << 10
}

// A bareClient streams its messages, which no driver does.
type bareClient struct {
	db  *database
	in  *bufio.Reader
	out io.Writer
}

func (db *database) dialBare(addr string) bareClient {
	conn := db.dial(addr).socket(db.t)
	return bareClient{db, bufio.NewReaderSize(conn, 64<<10), conn}
}

func (c bareClient) write(p []byte) {
	_, err := c.out.Write(p)
	pgtest.Check(c.db.t, err)
}

func (c bareClient) send(messages ...pgproto3.FrontendMessage) {
	c.write(encode(c.db.t, messages...))
}

// sendValue sends a message around a value, a quarter of which is noise, and
// returns the value's checksum.
func (c bareClient) sendValue(kind byte, prefix string, size int, suffix string) string {
	c.write(binary.BigEndian.AppendUint32(append(wire.AppendHeader(nil, kind, len(prefix)+4+size+len(suffix)), prefix...), uint32(size)))
	noise := rand.NewChaCha8([32]byte{})
	sum := sha256.New()
	block := bytes.Repeat([]byte("text"), 16<<10)
	for ; size > 0; size -= len(block) {
		block = block[:min(size, len(block))]
		_, _ = noise.Read(block[:len(block)/4])
		sum.Write(block)
		c.write(block)
	}
	c.write([]byte(suffix))
	return hex.EncodeToString(sum.Sum(nil))
}

// skipTo returns the body of the next message of a kind.
func (c bareClient) skipTo(kind byte) io.Reader {
	for {
		header := c.read(c.in, wire.HeaderSize)
		size, err := wire.BodySize(header)
		pgtest.Check(c.db.t, err)
		if header[0] == kind {
			return io.LimitReader(c.in, int64(size))
		}
		if body := c.read(c.in, size); header[0] == wire.ErrorResponse {
			c.db.t.Fatalf("the server says %q", body)
		}
	}
}

func (c bareClient) read(from io.Reader, n int) []byte {
	p := make([]byte, n)
	_, err := io.ReadFull(from, p)
	pgtest.Check(c.db.t, err)
	return p
}

func (c bareClient) awaitReady() { c.read(c.skipTo(wire.ReadyForQuery), 1) }

// echo sends a value as a parameter. It comes back in a row, behind the
// checksum of what the server got.
func (c bareClient) echo(size int) {
	const allBinary = "\x00\x01\x00\x01"
	// A custom plan would copy the value several times more.
	c.send(&pgproto3.Query{String: "SET plan_cache_mode = force_generic_plan"})
	c.awaitReady()
	c.send(&pgproto3.Parse{Name: fmt.Sprint(size), Query: "SELECT sha256($1), $1"})
	sent := c.sendValue('B', fmt.Sprintf("\x00%d\x00%s\x00\x01", size, allBinary), size, allBinary)
	c.send(&pgproto3.Execute{}, &pgproto3.Sync{})

	row := c.skipTo(wire.DataRow)
	sum := sha256.New()
	c.read(row, 2+4) // the count of columns, and a length
	same(c.db.t, "the parameter's checksum", hex.EncodeToString(c.read(row, sha256.Size)), sent)
	c.read(row, 4)
	_, err := io.Copy(sum, row)
	pgtest.Check(c.db.t, err)
	same(c.db.t, "the result's checksum", hex.EncodeToString(sum.Sum(nil)), sent)
	c.awaitReady()
}

// copyIn sends a value in a single CopyData.
func (c bareClient) copyIn(size int) {
	const header, oneColumn, trailer = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00", "\x00\x01", "\xff\xff"
	c.send(&pgproto3.Query{String: "TRUNCATE digests; COPY digests FROM STDIN (FORMAT binary)"})
	_, err := io.Copy(io.Discard, c.skipTo(wire.CopyInResponse))
	pgtest.Check(c.db.t, err)
	sent := c.sendValue(wire.CopyData, header+oneColumn, size, trailer)
	c.send(&pgproto3.CopyDone{})
	c.awaitReady()
	same(c.db.t, "the copied value's checksum", c.db.query(c.db.Addr(), "SELECT encode(value, 'hex') FROM digests"), sent)
}
