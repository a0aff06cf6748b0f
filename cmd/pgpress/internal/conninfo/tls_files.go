package conninfo

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"regexp"
	"strings"
)

func loadRoots(path string) (*x509.CertPool, error) {
	roots, err := LoadRoots(path)
	if err != nil {
		return nil, fmt.Errorf("cannot use sslrootcert: %w", err)
	}
	return roots, nil
}

// LoadRoots reads the certificates of the authorities to trust.
func LoadRoots(path string) (*x509.CertPool, error) {
	text, err := readCertificates(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no valid certificate", path)
	}
	return roots, nil
}

// LoadKeyPair reads a certificate and its key. For a file in a form that only
// OpenSSL reads, the error gives the command that converts it.
func LoadKeyPair(certFile, keyFile, password string) (tls.Certificate, error) {
	cert, err := readCertificates(certFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readKey(keyFile, password)
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}

const certificateHeader = "-----BEGIN CERTIFICATE-----"

func readCertificates(path string) ([]byte, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	switch {
	case strings.Contains(text, certificateHeader):
		return []byte(text), nil
	case strings.Contains(text, "PRIVATE KEY-----"):
		return nil, fmt.Errorf("%s holds a key, and no certificate", path)
	}
	return nil, fmt.Errorf("%s is not a plain PEM certificate; convert it with: openssl x509 -in %s -out converted.crt", path, shellWord(path))
}

// readKey returns the first private key in a file, as PEM that is not encrypted.
func readKey(path, password string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	block, rest := pem.Decode(text)
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	switch {
	case block == nil && strings.Contains(string(text), certificateHeader):
		return nil, fmt.Errorf("%s holds a certificate, and no key", path)
	case block == nil:
		return nil, errKeyForm(path, "holds no key in PEM, and pgpress does not read DER")
	case block.Type == "ENCRYPTED PRIVATE KEY":
		return nil, errKeyForm(path, "is an encrypted PKCS#8 key, which pgpress does not read")
	case block.Headers["DEK-Info"] == "":
		return pem.EncodeToMemory(block), nil
	case password == "":
		return nil, errKeyForm(path, "is encrypted, and no password is given for it")
	}
	key, err := x509.DecryptPEMBlock(block, []byte(password)) //nolint:staticcheck // It is weak, but libpq's users have such keys.
	if err != nil {
		return nil, fmt.Errorf("cannot decrypt %s with sslpassword: %w", path, err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: key}), nil
}

func errKeyForm(path, problem string) error {
	return fmt.Errorf("%s %s; convert it with: openssl pkey -in %s -out converted.key", path, problem, shellWord(path))
}

var plainWord = regexp.MustCompile(`^[\w./:=-]+$`)

// shellWord quotes text for a command that the user may paste.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
