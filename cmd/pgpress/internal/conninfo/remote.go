package conninfo

import (
	"crypto/tls"
	"maps"
	"slices"
	"strings"
)

// A Remote tells a pgpress on another machine how to reach one Host.
type Remote struct{ ConnString string }

// clientTLS is the keyword that tells the other machine of a client with TLS.
const clientTLS = "pgpress_client_tls"

// ForClient returns the connection string for one client.
func (r *Remote) ForClient(hasTLS bool) string {
	if hasTLS {
		return r.ConnString + clientTLS + "=on"
	}
	return r.ConnString
}

// ClientHasTLS reports whether the Info is from [Remote.ForClient], for a client with TLS.
func (info *Info) ClientHasTLS() bool { return info.Keywords[clientTLS] != "" }

// ParseRemote is [Parse] for servers that another machine connects to. Names,
// sockets and TLS files are that machine's, so it looks up and reads none of them.
func ParseRemote(text string) (*Info, error) {
	keywords, err := parseKeywords(strings.TrimSpace(text))
	if err != nil {
		return nil, err
	}
	places, err := keywords.places()
	if err != nil {
		return nil, err
	}
	info := &Info{Keywords: keywords, ConnectTimeout: keywords.connectTimeout()}
	for _, p := range places {
		h, err := newHost(p)
		if err != nil {
			return nil, err
		}
		h.Remote = &Remote{ConnString: keywords.forRemote(p)}
		h.TLSAttempts = []*tls.Config{nil}
		info.Hosts = append(info.Hosts, h)
	}
	return info, nil
}

// transportPrefixes begin the keywords that say how to reach a host, and not who logs in.
var transportPrefixes = []string{"ssl", "keepalives", "tcp_", "connect_timeout", "load_balance_hosts"}

var escapeValue = strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace

// forRemote returns a connection string for one place. It leaves out what is
// empty, so that the other machine's defaults apply.
func (k Keywords) forRemote(p place) string {
	remote := Keywords{"host": p.name, "hostaddr": p.ip, "port": p.port}
	for keyword := range rules {
		if slices.ContainsFunc(transportPrefixes, func(prefix string) bool { return strings.HasPrefix(keyword, prefix) }) {
			remote[keyword] = k.Get(keyword)
		}
	}
	remote["sslmode"] = k.askedMode()
	var text strings.Builder
	for _, keyword := range slices.Sorted(maps.Keys(remote)) {
		if value := remote[keyword]; value != "" {
			text.WriteString(keyword + "='" + escapeValue(value) + "' ")
		}
	}
	return text.String()
}
