package conninfo

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
)

// configureTLS gives each host its TLSAttempts. It reads no file unless a host may use TLS.
func (k Keywords) configureTLS(hosts []*Host) error {
	mode, err := k.sslMode()
	if err != nil {
		return err
	}
	oldest, newest, err := k.tlsVersions()
	if err != nil {
		return err
	}
	for _, h := range hosts {
		if mode == "disable" || h.Network != "tcp" {
			h.TLSAttempts = []*tls.Config{nil}
			continue
		}
		cfg, err := k.tlsConfig(mode, h.Name)
		if err != nil {
			return err
		}
		cfg.MinVersion = oldest
		cfg.MaxVersion = newest
		switch mode {
		case "allow":
			h.TLSAttempts = []*tls.Config{nil, cfg}
		case "prefer":
			h.TLSAttempts = []*tls.Config{cfg, nil}
		default:
			h.TLSAttempts = []*tls.Config{cfg}
		}
	}
	return nil
}

// sslMode returns the mode in force, unless it is too weak for the other keywords.
func (k Keywords) sslMode() (string, error) {
	mode := cmp.Or(k.askedMode(), "prefer")
	if k.Get("sslrootcert") == systemRoots && mode != "verify-full" {
		return "", fmt.Errorf("sslmode=%s is too weak for %s: use verify-full", mode, k.quote("sslrootcert"))
	}
	if k.Get("sslnegotiation") == "direct" && !demandsTLS(mode) {
		return "", fmt.Errorf("sslmode=%s is too weak for %s: use require, verify-ca or verify-full", mode, k.quote("sslnegotiation"))
	}
	return mode, nil
}

// askedMode returns sslmode, or the mode that another setting implies, or nothing.
func (k Keywords) askedMode() string {
	switch mode := k.Get("sslmode"); {
	case mode != "":
		return mode
	case k.Get("sslrootcert") == systemRoots:
		return "verify-full"
	case strings.HasPrefix(os.Getenv("PGREQUIRESSL"), "1"):
		return "require"
	}
	return ""
}

func demandsTLS(mode string) bool { return mode == "require" || strings.HasPrefix(mode, "verify-") }

var tlsVersions = map[string]uint16{
	"tlsv1": tls.VersionTLS10, "tlsv1.1": tls.VersionTLS11, "tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13,
}

func (k Keywords) tlsVersions() (oldest, newest uint16, err error) {
	oldest, err = k.tlsVersion("ssl_min_protocol_version", "TLSv1.2")
	if err != nil {
		return 0, 0, err
	}
	newest, err = k.tlsVersion("ssl_max_protocol_version", "TLSv1.3")
	if err != nil {
		return 0, 0, err
	}
	if newest < oldest {
		return 0, 0, fmt.Errorf("%s is below the minimum, %s", k.quote("ssl_max_protocol_version"), tls.VersionName(oldest))
	}
	return oldest, newest, nil
}

func (k Keywords) tlsVersion(keyword, byDefault string) (uint16, error) {
	version, ok := tlsVersions[strings.ToLower(cmp.Or(k.Get(keyword), byDefault))]
	if !ok {
		return 0, fmt.Errorf("%s is invalid: use TLSv1.2 or TLSv1.3", k.quote(keyword))
	}
	return version, nil
}

func (k Keywords) tlsConfig(mode, host string) (*tls.Config, error) {
	// crypto/tls cannot verify a chain without a name, or a name that it does
	// not send. VerifyConnection does both.
	cfg := &tls.Config{InsecureSkipVerify: true}
	if sni := k.Get("sslsni"); sni == "" || sni == "1" {
		cfg.ServerName = host
	}
	verify, err := k.verifier(mode, host)
	if err != nil {
		return nil, err
	}
	cfg.VerifyConnection = verify
	if k.Get("sslnegotiation") == "direct" {
		cfg.NextProtos = []string{"postgresql"}
		cfg.VerifyConnection = withALPN(verify)
	}
	cfg.GetClientCertificate, err = k.clientCertificate()
	return cfg, err
}

// withALPN adds to a check, which may be nil, that the server has agreed to speak
// PostgreSQL's protocol. Otherwise another service with the same certificate could get the login.
func withALPN(verify func(tls.ConnectionState) error) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		if state.NegotiatedProtocol == "" {
			return errors.New("sslnegotiation=direct needs a server that agrees to the ALPN protocol postgresql")
		}
		if verify == nil {
			return nil
		}
		return verify(state)
	}
}

// systemRoots is the sslrootcert that stands for the system's authorities.
const systemRoots = "system"

// verifier returns the check of the server's certificate, or nil if there is to be none.
func (k Keywords) verifier(mode, host string) (func(tls.ConnectionState) error, error) {
	path := k.Get("sslrootcert")
	defaultPath := tlsFile("root.crt")
	if path == "" && exists(defaultPath) {
		path = defaultPath
	}
	switch {
	case !demandsTLS(mode), mode == "require" && path == "":
		return nil, nil
	case mode == "verify-ca" && path == "":
		// Anybody can get a certificate, for some name, from one of the system's authorities.
		return nil, fmt.Errorf("sslmode=verify-ca needs a root certificate: give sslrootcert, or put one in %s", defaultPath)
	}
	if list := tlsFile("root.crl"); path != "" && exists(list) {
		return nil, fmt.Errorf("libpq would check %s, but %s", list, noRevocation)
	}
	var roots *x509.CertPool // nil is the system's
	if path != "" && path != systemRoots {
		var err error
		roots, err = loadRoots(path)
		if err != nil {
			return nil, err
		}
	}
	return func(state tls.ConnectionState) error {
		if err := verifyChain(state.PeerCertificates, roots); err != nil {
			return fmt.Errorf("cannot trust the server's certificate (see sslrootcert): %w", err)
		}
		if mode == "verify-full" {
			return verifyName(state.PeerCertificates[0], host)
		}
		return nil
	}, nil
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	intermediates := x509.NewCertPool()
	for _, cert := range chain[1:] {
		intermediates.AddCert(cert)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
	return err
}

// verifyName explains the failure of a certificate that libpq takes for its Common Name.
func verifyName(cert *x509.Certificate, host string) error {
	err := cert.VerifyHostname(host)
	commonName := cert.Subject.CommonName
	byCommonName := &x509.Certificate{DNSNames: []string{commonName}}
	if err == nil || commonName != host && byCommonName.VerifyHostname(host) != nil {
		return err
	}
	kind := "DNS"
	if isIP(host) {
		kind = "IP"
	}
	return fmt.Errorf("the server's certificate has %s only as its Common Name, and pgpress needs a subjectAltName. "+
		"Use sslmode=verify-ca, or issue the certificate again (add -CA and -CAkey unless it is self-signed): "+
		"openssl req -x509 -days 365 -key server.key -subj %s -addext %s -out server.crt",
		host, shellWord("/CN="+host), shellWord("subjectAltName="+kind+":"+host))
}

// clientCertificate returns nil if there is no certificate to show. As in libpq,
// each handshake reads the files again.
func (k Keywords) clientCertificate() (func(*tls.CertificateRequestInfo) (*tls.Certificate, error), error) {
	certFile := cmp.Or(k.Get("sslcert"), tlsFile("postgresql.crt"))
	keyFile := cmp.Or(k.Get("sslkey"), tlsFile("postgresql.key"))
	hasCertificate := k.Get("sslcert") != "" || exists(certFile) && exists(keyFile)
	if !hasCertificate || k.Get("sslcertmode") == "disable" {
		return nil, nil
	}
	password := k.Get("sslpassword")
	if _, err := LoadKeyPair(certFile, keyFile, password); err != nil {
		return nil, fmt.Errorf("cannot use sslcert and sslkey: %w", err)
	}
	return func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := LoadKeyPair(certFile, keyFile, password)
		if err != nil {
			return nil, err
		}
		if request.SupportsCertificate(&pair) != nil {
			return &tls.Certificate{}, nil // The server may let us in without one.
		}
		return &pair, nil
	}, nil
}
