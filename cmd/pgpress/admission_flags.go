package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
	"github.com/pgpress/pgpress/internal/value"
)

// admissionFlags lift the refusals that keep a listener as safe as a direct connection.
type admissionFlags struct {
	requireTLS tlsPolicy
	allowTrust boolean
}

func (f *admissionFlags) register(cmd *cobra.Command) {
	cmd.Flags().VarPF(&f.requireTLS, "require-tls", "",
		"refuse all clients without TLS; =off passes them on over TLS even from another host").NoOptDefVal = "true"
	f.allowTrust.register(cmd, "allow-trust", "let in every client that the upstream accepts without a password")
}

// apply checks cfg's Upstream and Certificate, and sets its TLSPolicy and AllowTrust.
func (f *admissionFlags) apply(cfg *proxy.Config) error {
	cfg.TLSPolicy = proxy.TLSPolicy(f.requireTLS)
	cfg.AllowTrust = bool(f.allowTrust)
	if cfg.TLSPolicy == proxy.TLSRequired && cfg.Certificate == nil {
		return errors.New("--require-tls needs --tls-cert and --tls-key")
	}
	// Unlike run, a listener cannot hand the demands on a login to its clients.
	if err := cfg.Upstream.Keywords.Check(conninfo.Serve); err != nil {
		return fmt.Errorf("cannot use the upstream: %w", err)
	}
	return nil
}

// A tlsPolicy is a boolean flag for which off differs from absent.
type tlsPolicy proxy.TLSPolicy

func (p *tlsPolicy) Set(text string) error {
	on, err := value.Bool(text)
	*p = tlsPolicy(proxy.TLSOptional)
	if on {
		*p = tlsPolicy(proxy.TLSRequired)
	}
	return err
}

func (p *tlsPolicy) String() string { return strconv.FormatBool(*p == tlsPolicy(proxy.TLSRequired)) }

func (*tlsPolicy) Type() string { return "bool" }

func (*tlsPolicy) IsBoolFlag() bool { return true }
