//go:build slow && unix

package e2e

import (
	"cmp"
	"crypto/md5"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// The answers that open the server's window queue behind the client's own requests.
func TestAPipelineMayFillBothDirections(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		db := startDatabase(t, pgtest.Options{})
		requests := encode(t, &pgproto3.Parse{Query: "SELECT $1::text, repeat('x', 2000)"})
		for i := range 30_000 {
			parameter := strings.Repeat(fmt.Sprintf("%x", md5.Sum(fmt.Append(nil, i))), 12)
			requests = append(requests, encode(t, &pgproto3.Bind{Parameters: [][]byte{[]byte(parameter)}}, &pgproto3.Execute{})...)
		}
		requests = append(requests, encode(t, &pgproto3.Sync{}, &pgproto3.Terminate{})...)
		replies := func(addr string) string {
			conn, sum, written := db.dial(addr).socket(t), md5.New(), make(chan error)
			go func() {
				_, err := conn.Write(requests)
				written <- err
			}()
			size, err := io.Copy(sum, conn)
			pgtest.Check(t, cmp.Or(err, <-written))
			return fmt.Sprintf("%d bytes with the sum %x", size, sum.Sum(nil))
		}
		same(t, "the replies", replies(startPair(db, m, route{}).addr()), replies(db.Addr()))
	})
}

func TestLittleIsLeftToReadAfterACancel(t *testing.T) {
	t.Parallel()
	db := startDatabase(t, pgtest.Options{})
	c := db.dial(startPair(db, modes[0], route{}).addr())
	result := c.ExecParams(c.ctx, "SELECT generate_series(1, 10000000), repeat('x', 1000)", nil, nil, nil, nil)
	time.Sleep(3 * time.Second) // Without a window, the server would be hundreds of megabytes ahead.
	pgtest.Check(t, c.CancelRequest(c.ctx))
	rows := 0
	for result.NextRow() {
		rows++
	}
	if _, err := result.Close(); sqlstate(err) != "57014" || rows > 32_000 {
		t.Errorf("%d rows of 1 kB came after the cancel, and then %v", rows, err)
	}
}
