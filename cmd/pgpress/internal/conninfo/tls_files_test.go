//go:build unix

package conninfo

import (
	"crypto/tls"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// shell runs a script that calls openssl. A passphrase is always "secret".
func shell(t *testing.T, script string) {
	t.Helper()
	pgtest.Program(t, "openssl")
	if out, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// followAdvice runs the command with which an error ends.
func followAdvice(t *testing.T, err error, furtherArguments string) {
	t.Helper()
	_, arguments, found := strings.Cut(fmt.Sprint(err), ": openssl ")
	if !found {
		t.Fatalf("got %v, want an openssl command", err)
	}
	shell(t, "openssl "+arguments+" "+furtherArguments)
}

const issue = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout server.key -out server.crt "

func TestAdviceConvertsTheFile(t *testing.T) {
	for name, convert := range map[string]string{
		"DER":              "openssl pkey -outform DER",
		"encrypted PKCS#8": "openssl pkcs8 -topk8 -passout pass:secret",
	} {
		t.Run(name, func(t *testing.T) {
			setUp(t, nil)
			shell(t, issue+`-subj /CN=alice; `+convert+` -in server.key -out "alice's key"`)
			_, err := Parse(`host=db sslcert=server.crt sslkey='alice\'s key' sslpassword=secret`)
			followAdvice(t, err, "-passin pass:secret")
			_, err = Parse("host=db sslcert=server.crt sslkey=converted.key")
			pgtest.Check(t, err)
		})
	}
	t.Run("a root certificate in DER", func(t *testing.T) {
		setUp(t, nil)
		shell(t, issue+"-subj /CN=root; openssl x509 -in server.crt -outform DER -out root.der")
		_, err := Parse("host=db sslmode=verify-ca sslrootcert=root.der")
		followAdvice(t, err, "")
		_, err = Parse("host=db sslmode=verify-ca sslrootcert=converted.crt")
		pgtest.Check(t, err)
	})
}

func TestAKeyAndACertificateInEachOthersPlace(t *testing.T) {
	setUp(t, nil)
	shell(t, issue+"-subj /CN=alice")
	for file, want := range map[string]string{"server.key": "holds a key, and no", "server.crt": "holds a certificate, and no"} {
		if _, err := LoadKeyPair(file, file, ""); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s as both gives %v", file, err)
		}
	}
}

func TestKeyInTraditionalEncryption(t *testing.T) {
	setUp(t, nil)
	shell(t, issue+"-subj /CN=alice; openssl ec -in server.key -aes256 -passout pass:secret -out old.key")
	for password, works := range map[string]bool{"secret": true, "wrong": false, "": false} {
		if _, err := Parse("host=db sslcert=server.crt sslkey=old.key sslpassword=" + password); (err == nil) != works {
			t.Errorf("the password %q gives %v", password, err)
		}
	}
}

// handshake connects to a server that shows server.crt.
func handshake(t *testing.T, text string) error {
	info, err := Parse(text)
	pgtest.Check(t, err)
	pair, err := tls.LoadX509KeyPair("server.crt", "server.key")
	pgtest.Check(t, err)
	ln, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{pair}})
	pgtest.Check(t, err)
	defer ln.Close()
	go func() {
		if conn, err := ln.Accept(); err == nil {
			defer conn.Close()
			_ = conn.(*tls.Conn).Handshake() // The client has the verdict.
		}
	}()
	raw, err := net.Dial("tcp", ln.Addr().String())
	pgtest.Check(t, err)
	defer raw.Close()
	return tls.Client(raw, info.Hosts[0].TLSAttempts[0]).Handshake()
}

func TestAdviceForACertificateWithOnlyACommonName(t *testing.T) {
	for host, commonName := range map[string]string{"db": "db", "db.example.com": "*.example.com", "127.0.0.1": "127.0.0.1"} {
		t.Run(host, func(t *testing.T) {
			setUp(t, nil, "PGHOST="+host, "PGSSLROOTCERT=server.crt")
			shell(t, issue+"-subj '/CN="+commonName+"'")
			pgtest.Check(t, handshake(t, "sslmode=verify-ca"))
			followAdvice(t, handshake(t, "sslmode=verify-full"), "")
			pgtest.Check(t, handshake(t, "sslmode=verify-full"))
		})
	}
}

func TestWhatEachModeVerifies(t *testing.T) {
	setUp(t, nil, "PGHOST=db", "PGSSLROOTCERT=server.crt")
	shell(t, issue+"-subj /CN=server -addext subjectAltName=DNS:db")
	stranger := " sslrootcert=" + pgtest.SelfSigned(t).CertFile
	for text, want := range map[string]string{
		"sslmode=verify-full":                     "<nil>",
		"sslmode=verify-full host=other":          "not other",
		"sslmode=verify-full host=other sslsni=0": "not other",
		"sslmode=verify-ca host=other":            "<nil>",
		"sslmode=verify-full" + stranger:          "unknown authority",
		"sslmode=verify-ca" + stranger:            "unknown authority",
		"sslmode=require" + stranger:              "unknown authority",
		"sslmode=require sslrootcert=":            "<nil>",
		"sslmode=verify-full sslrootcert=":        "unknown authority",
		"sslrootcert=system":                      "unknown authority",
	} {
		if err := handshake(t, text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v, want %s", text, err, want)
		}
	}
}
