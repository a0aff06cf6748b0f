package proxy

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

// A nameServer stands in for DNS. Every name has the same IPv4 addresses.
type nameServer struct{ addresses atomic.Pointer[[]net.IP] }

func newNameServer(t *testing.T) *nameServer {
	s := new(nameServer)
	original := net.DefaultResolver
	t.Cleanup(func() { net.DefaultResolver = original })
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go s.answer(far)
		return near, nil
	}}
	return s
}

func (s *nameServer) pointAt(mocks ...*mock) {
	var addresses []net.IP
	for _, m := range mocks {
		addresses = append(addresses, m.ln.Addr().(*net.TCPAddr).IP.To4())
	}
	s.addresses.Store(&addresses)
}

// answer speaks DNS as it is over TCP (RFC 1035).
func (s *nameServer) answer(conn net.Conn) {
	defer conn.Close()
	var size uint16
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return
	}
	query := make([]byte, size)
	if _, err := io.ReadFull(conn, query); err != nil {
		return
	}
	const headerSize, typeA = 12, 1
	nameEnd := headerSize + bytes.IndexByte(query[headerSize:], 0) + 1
	var addresses []net.IP
	if binary.BigEndian.Uint16(query[nameEnd:]) == typeA {
		addresses = *s.addresses.Load()
	}
	reply := []byte{query[0], query[1], 0x85, 0x80, 0, 1, 0, byte(len(addresses)), 0, 0, 0, 0}
	reply = append(reply, query[headerSize:nameEnd+4]...)
	for _, ip := range addresses {
		reply = append(reply, 0xc0, headerSize, 0, typeA, 0, 1, 0, 0, 0, 0, 0, 4)
		reply = append(reply, ip...)
	}
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
}

func TestCancelBehindAReaderEndpoint(t *testing.T) {
	first := newMock(t)
	_, port, _ := net.SplitHostPort(first.addr())
	second := &mock{ln: must(net.Listen("tcp", "127.0.0.2:"+port)), t: t}
	defer second.ln.Close()
	names := newNameServer(t)
	endpoint := "host=readers.test sslmode=disable port=" + port
	owner := start(t, endpoint, Config{AllowTrust: true})
	key := &pgproto3.BackendKeyData{ProcessID: 7, SecretKey: []byte("four")}

	names.pointAt(first)
	client, server := first.begin(owner.addr)
	server.send(&pgproto3.AuthenticationOk{}, key, ready)
	client.expect("RKZ")

	// cancel succeeds only if the request goes to exactly these: any other would hold it up.
	cancel := func(through *rig, pid uint32, reaches ...*mock) {
		t.Helper()
		request := &pgproto3.CancelRequest{ProcessID: pid, SecretKey: key.SecretKey}
		canceller := dial(t, through.addr)
		canceller.send(request)
		for _, m := range reaches {
			server := m.accept()
			if got := server.packet(); !bytes.Equal(got, encode(request)) {
				t.Errorf("%s got %q", m.addr(), got)
			}
			_ = server.Close()
		}
		canceller.expectEnd()
	}
	names.pointAt(second)
	cancel(owner, key.ProcessID, first)
	cancel(owner, key.ProcessID+1, first, second)

	names.pointAt(second, first)
	cancel(start(t, endpoint, Config{}), key.ProcessID, first, second)
}
