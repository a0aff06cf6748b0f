// The race detector's shadow memory does not fit under the cap.
//go:build !race

package pgwire_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// TestBombsUnderAMemoryCap runs in a process of its own, where the pools are
// empty too, so that no allocation hides behind an earlier test's.
func TestBombsUnderAMemoryCap(t *testing.T) {
	const inChild = "PGWIRE_TEST_MEMORY_CAP"
	if os.Getenv(inChild) != "" {
		capMemory(t, 96<<20)
		TestBombsCostLittle(t)
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), inChild+"=1", "GOMAXPROCS=1") // Threads' stacks count too.
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// capMemory lets the process map only so much more, and checks that this holds.
func capMemory(t *testing.T, more int) {
	statm, err := os.ReadFile("/proc/self/statm")
	must(t, err)
	var other, pages uint64
	_, err = fmt.Sscan(string(statm), &other, &other, &other, &other, &other, &pages)
	must(t, err)
	limit := pages*uint64(os.Getpagesize()) + uint64(more)
	must(t, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: limit, Max: limit}))
	_, err = syscall.Mmap(-1, 0, more+1<<20, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if !errors.Is(err, syscall.ENOMEM) {
		t.Fatalf("beyond the cap, mmap gives %v", err)
	}
}
