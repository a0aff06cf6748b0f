package proxy

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// Winsock has its own numbers. Those of package syscall are invented, and match nothing.
const (
	errConnectionReset   = windows.WSAECONNRESET
	errConnectionRefused = windows.WSAECONNREFUSED
)

// fionread is Winsock's FIONREAD, which counts the bytes that have arrived.
const fionread = 0x4004667f

func isReadable(fd uintptr) bool {
	var arrived, size uint32
	err := windows.WSAIoctl(windows.Handle(fd), fionread, nil, 0, (*byte)(unsafe.Pointer(&arrived)), 4, &size, nil, 0)
	return err == nil && arrived > 0
}

// isWritable leaves the waiting to Write: Go cannot wait for room on Windows.
func isWritable(uintptr) bool { return true }
