package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/measure"
)

// A progressLine rewrites itself on a terminal, and is silent elsewhere.
type progressLine struct {
	w     io.Writer
	shown time.Time
}

const progressWidth = 50

func newProgressLine(w io.Writer) *progressLine {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		w = io.Discard
	}
	fmt.Fprint(w, "waiting for the server")
	return &progressLine{w: w}
}

func (l *progressLine) show(p measure.Progress) {
	if time.Since(l.shown) >= 100*time.Millisecond {
		l.shown = time.Now()
		fmt.Fprintf(l.w, "\r%-*s", progressWidth, fmt.Sprintf("%d rows, %s", p.Rows, byteSize(p.Bytes)))
	}
}

func (l *progressLine) clear() { fmt.Fprintf(l.w, "\r%*s\r", progressWidth, "") }
