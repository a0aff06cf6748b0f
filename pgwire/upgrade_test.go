package pgwire_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/pgwire"
)

func TestUpgradeLeavesAClientWithNoOfferAlone(t *testing.T) {
	_, raw := socketPair(t)
	startup := &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "u", "options": "-c geqo=off"}}
	if conn, err := pgwire.Upgrade(raw, startup, nil); conn != raw || err != nil || len(startup.Parameters) != 2 {
		t.Errorf("got a %T, %v and %v", conn, err, startup.Parameters)
	}
}

func TestUpgradeRefusesAnImpossibleSetting(t *testing.T) {
	client, raw := socketPair(t)
	startup := &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{setMethod: "brotli"}}
	if _, err := pgwire.Upgrade(raw, startup, nil); err == nil || !strings.Contains(fatal(t, client).Message, "brotli") {
		t.Errorf("got %v", err)
	}
}

// authenticate is a host's SCRAM-SHA-256-PLUS for the password "pw", as far as the binding goes.
func authenticate(conn net.Conn, binding []byte) error {
	backend := pgproto3.NewBackend(conn, conn)
	ask := func(m pgproto3.BackendMessage, next uint32) (pgproto3.FrontendMessage, error) {
		backend.Send(m)
		if err := errors.Join(backend.Flush(), backend.SetAuthType(next)); err != nil {
			return nil, err
		}
		return backend.Receive()
	}
	first, err := ask(&pgproto3.AuthenticationSASL{AuthMechanisms: []string{"SCRAM-SHA-256-PLUS"}}, pgproto3.AuthTypeSASL)
	if err != nil {
		return err
	}
	header, bare, _ := strings.Cut(string(first.(*pgproto3.SASLInitialResponse).Data), ",,")
	_, nonce, _ := strings.Cut(bare, ",r=")
	challenge := "r=" + nonce + "x,s=c2FsdA==,i=1"
	final, err := ask(&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)}, pgproto3.AuthTypeSASLContinue)
	if err != nil {
		return err
	}
	proved, _, _ := strings.Cut(string(final.(*pgproto3.SASLResponse).Data), ",p=")
	if !strings.HasPrefix(proved, "c="+base64.StdEncoding.EncodeToString(append([]byte(header+",,"), binding...))+",") {
		return fmt.Errorf("the client is bound to another channel: %s", proved)
	}
	sign := func(key []byte, text string) []byte {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		return mac.Sum(nil)
	}
	signature := sign(sign(sign([]byte("pw"), "salt\x00\x00\x00\x01"), "Server Key"), bare+","+challenge+","+proved)
	backend.Send(&pgproto3.AuthenticationSASLFinal{Data: []byte("v=" + base64.StdEncoding.EncodeToString(signature))})
	answer(backend)
	return nil
}

func TestChannelBindingWithPsql(t *testing.T) {
	psql, secured := pgtest.Program(t, "psql"), pgtest.SelfSigned(t).ServerConfig()
	for name, start := range map[string]func(net.Conn) (conn net.Conn, binding []byte){
		"the host's TLS": func(raw net.Conn) (net.Conn, []byte) {
			expect(t, raw, sslRequest)
			send(t, raw, []byte("S"))
			own := tls.Server(raw, secured)
			startup, err := pgwire.ReadStartup(own)
			must(t, err)
			conn, err := pgwire.Upgrade(own, startup.(*pgproto3.StartupMessage), nil)
			must(t, err)
			binding := sha256.Sum256(secured.Certificates[0].Certificate[0])
			return conn.(*pgwire.Conn), binding[:]
		},
		"Config.TLS": func(raw net.Conn) (net.Conn, []byte) {
			conn := pgwire.Server(raw, &pgwire.Config{Settings: guc.Default(), TLS: secured})
			_, err := pgwire.ReadStartup(conn)
			must(t, err)
			return conn, conn.ChannelBinding()
		},
	} {
		ln, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer ln.Close()
		// The setting makes even psql's connection pass through a Conn.
		cmd := exec.Command(psql, "-XAt", "-c", "SELECT word", fmt.Sprintf(
			"postgres://u:pw@%s/?sslmode=require&gssencmode=disable&channel_binding=require&options=-c%s%%3D99", ln.Addr(), setThreshold))
		var out bytes.Buffer
		cmd.Stdout, cmd.Stderr = &out, &out
		must(t, cmd.Start())
		raw, err := ln.Accept()
		must(t, err)
		conn, binding := start(raw)
		if err := errors.Join(authenticate(conn, binding), conn.Close(), cmd.Wait()); err != nil || strings.Count(out.String(), "\n") != 1000 {
			t.Errorf("%s: %v: %.200s", name, err, &out)
		}
	}
}
