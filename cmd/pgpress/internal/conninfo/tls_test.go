package conninfo

import (
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

func TestDemandsAreMetOrRefused(t *testing.T) {
	for _, c := range []struct{ env, text, want string }{
		{"PGREQUIRESSL=1", "", required},
		{"PGREQUIRESSL=0", "", preferred},
		{"PGREQUIRESSL=1 PGSSLMODE=disable", "", ": clear."},
		{"PGREQUIRESSL=1", "sslmode=prefer", preferred},
		{"PGSSLMODE=disable", "requiressl=1", required},
		{"PGSSLMODE=require", "sslmode=''", "sslmode is empty"},
		{"PGSSLMINPROTOCOLVERSION=TLSv1.3", "", ": TLS 1.3 to TLS 1.3 clear."},
		{"PGSSLMINPROTOCOLVERSION=TLSv1.3", "ssl_min_protocol_version=tlsv1.2", preferred},
		{"PGSSLMAXPROTOCOLVERSION=TLSv1.2", "", ": TLS 1.2 to TLS 1.2 clear."},
		{"PGSSLMINPROTOCOLVERSION=1.3", "", "PGSSLMINPROTOCOLVERSION=1.3 is invalid"},
		{"", "ssl_max_protocol_version=TLSv1.1", "ssl_max_protocol_version=TLSv1.1 is below"},
		{"PGGSSENCMODE=require", "", "PGGSSENCMODE=require cannot be met"},
		{"PGGSSENCMODE=require", "gssencmode=prefer", preferred},
		{"PGREQUIREPEER=postgres", "", "PGREQUIREPEER=postgres cannot be met"},
		{"PGSSLCRL=list", "", "PGSSLCRL=list cannot be met"},
		{"PGSSLCRL=list", "sslcrl=", preferred},
		{"PGSSLCRLDIR=lists", "", "PGSSLCRLDIR=lists cannot be met"},
		{"", "sslmode=verify-ca", "sslmode=verify-ca needs a root certificate"},
		{"PGSSLMODE=verify-ca", "sslrootcert=", "sslmode=verify-ca needs a root certificate"},
		{"PGSSLROOTCERT=system", "", required},
		{"PGSSLROOTCERT=system", "sslmode=verify-ca", "sslmode=verify-ca is too weak for PGSSLROOTCERT=system"},
		{"PGSSLNEGOTIATION=direct", "", "sslmode=prefer is too weak for PGSSLNEGOTIATION=direct"},
		{"PGSSLNEGOTIATION=direct", "sslmode=disable", "sslmode=disable is too weak"},
		{"PGSSLNEGOTIATION=direct", "sslmode=require", required},
		{"PGSSLROOTCERT=missing PGSSLCERT=missing", "sslmode=disable", ": clear."},
		{"PGSSLROOTCERT=missing PGSSLCERT=missing", "host=/run/pg sslmode=verify-ca", ": clear."},
		{"PGSSLROOTCERT=missing", "", preferred},
		{"PGSSLROOTCERT=missing", "sslmode=require", "cannot use sslrootcert: open missing"},
		{"PGMINPROTOCOLVERSION=3.2", "max_protocol_version=3.0", "max_protocol_version=3.0 is below"},
		{"", "sslcrldir=lists", "sslcrldir=lists cannot be met"},
	} {
		t.Run(c.env+" "+c.text, func(t *testing.T) {
			setUp(t, nil, strings.Fields(c.env)...)
			if got := outcome("host=db " + c.text); !strings.HasPrefix(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestDefaultRevocationList(t *testing.T) {
	setUp(t, map[string]string{".postgresql/root.crl": ""})
	if got := outcome("host=db sslmode=require"); got != required {
		t.Errorf("with nothing to verify, got %q", got)
	}
	if got := outcome("host=db sslmode=verify-ca sslrootcert=" + pgtest.SelfSigned(t).CertFile); !strings.Contains(got, "root.crl") {
		t.Errorf("got %q", got)
	}
}
