//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// An sshServer lets in the current user, who may forward only to one upstream. One
// throwaway key serves both ends.
type sshServer struct{ addr, key, upstream string }

func (b *bench) sshd(upstream string) sshServer {
	s := sshServer{addr: freeAddr(), key: filepath.Join(b.tempDir(), "key"), upstream: upstream}
	output(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", s.key))
	publicKey := get(os.ReadFile(s.key + ".pub"))
	must(os.WriteFile(s.key+".hosts", append([]byte("bench "), publicKey...), 0o600))
	if os.Geteuid() == 0 {
		must(os.MkdirAll("/run/sshd", 0o755)) // Debian's service makes it, where there is one
	}
	b.start(s.addr, sshCommand(get(pgtest.Find("sshd")), []string{"-D", "-e", "-f", os.DevNull},
		"ListenAddress="+s.addr, "HostKey="+s.key, "AuthorizedKeysFile="+s.key+".pub", "AuthenticationMethods=publickey",
		"StrictModes=no", "PidFile=none", "AllowTcpForwarding=local", "PermitOpen="+upstream))
	return s
}

// tunnel returns an address that leads to the server's upstream through ssh -C.
// ssh dials via, which leads to the server.
func (b *bench) tunnel(s sshServer, via string) string {
	addr := freeAddr()
	host, port, _ := strings.Cut(via, ":")
	b.start(addr, sshCommand("ssh", []string{"-C", "-N", "-F", "none", "-L", addr + ":" + s.upstream, "-p", port, host},
		s.clientOptions()...))
	return addr
}

func (s sshServer) clientOptions() []string {
	return []string{
		"IdentityFile=" + s.key, "IdentitiesOnly=yes", "IdentityAgent=none", "BatchMode=yes", "ExitOnForwardFailure=yes",
		"HostKeyAlias=bench", "UserKnownHostsFile=" + s.key + ".hosts", "GlobalKnownHostsFile=none",
	}
}

// connectOverSSH starts pgpress connect --ssh, which reaches upstream across a link.
func (b *bench) connectOverSSH(l link, upstream string) daemon {
	s := b.sshd("none") // The far end dials, so sshd forwards nothing.
	host, port, _ := strings.Cut(b.across(l, s.addr), ":")
	config := s.key + ".config"
	must(os.WriteFile(config, []byte(strings.Join(append(s.clientOptions(), "Port="+port, ""), "\n")), 0o600))
	return b.pgpress("connect", upstream, "--ssh", host, "--ssh-config", config, "--ssh-pgpress", b.program())
}

func sshCommand(program string, args []string, options ...string) *exec.Cmd {
	for _, option := range options {
		args = append(args, "-o", option)
	}
	return exec.Command(program, args...)
}
