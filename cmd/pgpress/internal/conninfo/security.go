package conninfo

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const noRevocation = "pgpress reads no revocation list"

// unmet lists the demands that pgconn would drop in silence.
var unmet = []struct {
	keyword, why string
	harmless     []string // values other than the empty one
}{
	{"gssencmode", "pgpress encrypts with TLS only", []string{"disable", "prefer"}},
	{"requirepeer", "pgpress does not check who owns a socket", nil},
	{"sslcrl", noRevocation, nil},
	{"sslcrldir", noRevocation, nil},
}

func (info *Info) refuseUnmet() error {
	k := info.Keywords
	for _, demand := range unmet {
		if value := k.Get(demand.keyword); value != "" && !slices.Contains(demand.harmless, value) {
			return fmt.Errorf("%s cannot be met: %s", k.Quote(demand.keyword), demand.why)
		}
	}
	if mode, given := k["sslmode"]; given && mode == "" { // It would hide PGSSLMODE and mean prefer.
		return errors.New("sslmode is empty")
	}
	verifies := slices.ContainsFunc(info.tlsConfigs(), func(cfg *tls.Config) bool { return cfg.RootCAs != nil })
	if list := userFile(".postgresql/root.crl", "root.crl"); verifies && exists(list) {
		return fmt.Errorf("libpq would check %s, but %s", list, noRevocation)
	}
	return nil
}

// limitTLS applies the range of TLS versions.
func (info *Info) limitTLS() error {
	const minKeyword, maxKeyword = "ssl_min_protocol_version", "ssl_max_protocol_version"
	oldest, minErr := info.Keywords.tlsVersion(minKeyword, tls.VersionTLS12)
	newest, maxErr := info.Keywords.tlsVersion(maxKeyword, tls.VersionTLS13)
	if err := cmp.Or(minErr, maxErr); err != nil {
		return err
	} else if newest < oldest {
		return fmt.Errorf("%s is below the minimum, %s", info.Keywords.Quote(maxKeyword), tls.VersionName(oldest))
	}
	for _, cfg := range info.tlsConfigs() {
		cfg.MinVersion, cfg.MaxVersion = oldest, newest
	}
	return nil
}

func (k Keywords) tlsVersion(keyword string, byDefault uint16) (uint16, error) {
	version, ok := map[string]uint16{
		"": byDefault, "tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13,
	}[strings.ToLower(k.Get(keyword))]
	if !ok {
		return 0, fmt.Errorf("%s is invalid: use TLSv1.2 or TLSv1.3", k.Quote(keyword))
	}
	return version, nil
}

func (info *Info) tlsConfigs() []*tls.Config {
	var all []*tls.Config
	for _, h := range info.Hosts {
		all = append(all, h.Ways...)
	}
	return slices.DeleteFunc(all, func(cfg *tls.Config) bool { return cfg == nil })
}
