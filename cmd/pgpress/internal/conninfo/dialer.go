package conninfo

import (
	"cmp"
	"net"
	"strings"
	"syscall"
	"time"
)

// tcpOptions hold what the keywords say of a socket. Zero is the default.
type tcpOptions struct {
	keepAlive   net.KeepAliveConfig // Enable says that a keyword asks for probes.
	noKeepAlive bool
	userTimeout int // in milliseconds
}

func (k Keywords) tcpOptions() tcpOptions {
	probes := net.KeepAliveConfig{
		Idle:     time.Duration(k.count("keepalives_idle")) * time.Second,
		Interval: time.Duration(k.count("keepalives_interval")) * time.Second,
		Count:    k.count("keepalives_count"),
	}
	enabled, err := parseInteger(k.Get("keepalives"))
	given := err == nil
	probes.Enable = enabled != 0 || probes != net.KeepAliveConfig{}
	return tcpOptions{keepAlive: probes, noKeepAlive: given && enabled == 0, userTimeout: k.count("tcp_user_timeout")}
}

// Dialer returns a dialer with the keywords' TCP options. Where they say nothing
// of keepalives, the period applies as that of [net.Dialer.KeepAlive] does.
func (info *Info) Dialer(period time.Duration) *net.Dialer {
	dialer := &net.Dialer{KeepAlive: -1, Control: info.tcp.control}
	probes := info.tcp.keepAlive
	if info.tcp.noKeepAlive || period < 0 && !probes.Enable {
		return dialer
	}
	dialer.KeepAliveConfig = net.KeepAliveConfig{
		Enable:   true,
		Idle:     cmp.Or(probes.Idle, max(period, 0)),
		Interval: cmp.Or(probes.Interval, max(period, 0)),
		Count:    probes.Count,
	}
	return dialer
}

func (o tcpOptions) control(network, _ string, socket syscall.RawConn) error {
	if o.userTimeout == 0 || !strings.HasPrefix(network, "tcp") {
		return nil
	}
	return setUserTimeout(socket, o.userTimeout)
}
