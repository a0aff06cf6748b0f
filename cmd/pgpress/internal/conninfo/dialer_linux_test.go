package conninfo

import (
	"net"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

type socketOptions struct{ keepAlive, idle, interval, count, userTimeout int }

func optionsOf(t *testing.T, conn net.Conn) socketOptions {
	file, err := conn.(*net.TCPConn).File()
	pgtest.Check(t, err)
	defer file.Close()
	get := func(level, option int) int {
		value, err := unix.GetsockoptInt(int(file.Fd()), level, option)
		pgtest.Check(t, err)
		return value
	}
	options := socketOptions{keepAlive: get(unix.SOL_SOCKET, unix.SO_KEEPALIVE), userTimeout: get(unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT)}
	if options.keepAlive != 0 {
		options.idle = get(unix.IPPROTO_TCP, unix.TCP_KEEPIDLE)
		options.interval = get(unix.IPPROTO_TCP, unix.TCP_KEEPINTVL)
		options.count = get(unix.IPPROTO_TCP, unix.TCP_KEEPCNT)
	}
	return options
}

func TestKeywordsReachTheSocket(t *testing.T) {
	setUp(t, nil)
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	pgtest.Check(t, err)
	defer ln.Close()
	for _, c := range []struct {
		text   string
		period time.Duration
		want   socketOptions
	}{
		{"", 7 * time.Second, socketOptions{1, 7, 7, 9, 0}},
		{"", -1, socketOptions{}},
		{"keepalives=1", -1, socketOptions{1, 15, 15, 9, 0}},
		{"keepalives=0 keepalives_idle=3", 7 * time.Second, socketOptions{}},
		{"keepalives_idle=3 keepalives_count=4 tcp_user_timeout=2500", 7 * time.Second, socketOptions{1, 3, 7, 4, 2500}},
		{"keepalives_interval=5 tcp_user_timeout=-1", -1, socketOptions{1, 15, 5, 9, 0}},
	} {
		info, err := Parse(c.text)
		pgtest.Check(t, err)
		conn, err := info.Dialer(c.period).Dial("tcp", ln.Addr().String())
		pgtest.Check(t, err)
		if got := optionsOf(t, conn); got != c.want {
			t.Errorf("%q with a period of %s gives %+v, want %+v", c.text, c.period, got, c.want)
		}
		conn.Close()
	}
}
