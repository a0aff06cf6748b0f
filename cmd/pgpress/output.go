package main

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/spool"
)

// outputs are where a running proxy writes. They may drop lines, but they never
// stop its traffic or its exit.
type outputs struct {
	stderr    *spool.Writer
	traceFile *spool.Writer // nil unless the trace goes to a file
	// warn reports trouble with an output. It must be set before they are used.
	warn func(text string)
}

func newOutputs(stderr io.Writer) *outputs {
	// Go exits on a broken stdout or stderr unless SIGPIPE is caught. Ignoring
	// it would do too, but run's command would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	o := new(outputs)
	o.stderr = o.spool("stderr", stderr)
	return o
}

func (o *outputs) spool(name string, dst io.Writer) *spool.Writer {
	return spool.New(dst, func(dropped int64) {
		o.warn(fmt.Sprintf("dropped %d lines while %s was blocked or failing", dropped, name))
	})
}

// openTrace returns the writer for a value of --trace, or nil for no trace. A file
// stays open until the program ends.
func (o *outputs) openTrace(flag string) (io.Writer, error) {
	path := cmp.Or(flag, os.Getenv("PQTRACE"))
	switch strings.ToLower(path) { // Not value.Bool, which would take a file named "t" for true.
	case "", "off", "false", "no", "0":
		return nil, nil
	case toStderr, "on", "true", "yes", "1":
		return o.stderr, nil
	}
	file := &traceFile{path: path, warn: o.warn}
	// Opening a FIFO waits for its reader, so that is left to the first Write.
	if info, err := os.Stat(path); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		if err := file.open(); err != nil {
			return nil, fmt.Errorf("cannot write the trace: %w", err)
		}
	}
	o.traceFile = o.spool("the trace file", file)
	return o.traceFile, nil
}

// flush writes the last lines, unless their reader has stopped.
func (o *outputs) flush() {
	if o.traceFile != nil {
		o.traceFile.Flush()
	}
	o.stderr.Flush()
}

var droppedMetric = prometheus.NewDesc("pgpress_dropped_lines_total",
	"Lines of the log or the trace that could not be written.", []string{"output"}, nil)

func (o *outputs) collect(out chan<- prometheus.Metric) {
	for name, w := range map[string]*spool.Writer{"stderr": o.stderr, "trace_file": o.traceFile} {
		if w != nil {
			out <- prometheus.MustNewConstMetric(droppedMetric, prometheus.CounterValue, float64(w.Dropped()), name)
		}
	}
}

// A traceFile opens itself if need be, and warns of its first failure.
type traceFile struct {
	path     string
	file     *os.File
	warn     func(text string)
	warnOnce sync.Once
}

func (f *traceFile) open() error {
	if f.file != nil {
		return nil
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if err := makePrivate(file); err != nil {
		_ = file.Close()
		return err
	}
	f.file = file
	return nil
}

func (f *traceFile) Write(p []byte) (n int, err error) {
	err = f.open()
	if err == nil {
		n, err = f.file.Write(p)
	}
	if err != nil {
		f.warnOnce.Do(func() { f.warn("cannot write the trace: " + err.Error()) })
	}
	return n, err
}
