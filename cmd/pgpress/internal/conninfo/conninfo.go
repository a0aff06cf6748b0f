// Package conninfo reads where and how to connect, as libpq would: from an
// address or a connection string, then a service, then the environment.
package conninfo

import (
	"strings"
	"time"
)

// An Info says which servers to try, and how to reach them.
type Info struct {
	Keywords Keywords
	Hosts    []*Host
	// ConnectTimeout applies to each address of each host. It is 0 if there is none.
	ConnectTimeout time.Duration
	// DirectTLS says that the handshake begins without an SSLRequest.
	DirectTLS bool

	tcp tcpOptions
}

// Parse reads a list of host[:port], a port on this host, the path of a Unix
// socket or its directory, a connection string or a URL. The text may be empty.
// An error never repeats the text, since it may hold a password.
//
// Parse refuses invalid values. [Keywords.Check] refuses what a command cannot do.
func Parse(text string) (*Info, error) {
	text = strings.TrimSpace(text)
	keywords, err := parseKeywords(text)
	if err != nil {
		return nil, err
	}
	hosts, err := keywords.hosts()
	if err != nil {
		return nil, err
	}
	if isSocket(text) {
		hosts[0].Address = text // It need not be named as PostgreSQL names its sockets.
	}
	if err := keywords.configureTLS(hosts); err != nil {
		return nil, err
	}
	return &Info{
		Keywords:       keywords,
		Hosts:          hosts,
		ConnectTimeout: keywords.connectTimeout(),
		DirectTLS:      keywords.Get("sslnegotiation") == "direct",
		tcp:            keywords.tcpOptions(),
	}, nil
}

// parseKeywords returns the valid keywords of the text and its service.
func parseKeywords(text string) (Keywords, error) {
	keywords, err := parseAddress(text)
	if err != nil {
		return nil, err
	}
	if err := keywords.addService(); err != nil {
		return nil, err
	}
	return keywords, keywords.validate()
}

func (k Keywords) connectTimeout() time.Duration {
	return time.Duration(k.count("connect_timeout")) * time.Second
}
