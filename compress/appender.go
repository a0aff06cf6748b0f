package compress

import "io"

// An appender turns a library that writes its output into one that appends it.
type appender struct{ dst []byte }

func (a *appender) Write(p []byte) (int, error) {
	a.dst = append(a.dst, p...)
	return len(p), nil
}

type flushWriter interface {
	io.Writer
	Flush() error
}

// flushed passes src through w, which writes to a, and appends all that comes out.
func (a *appender) flushed(dst, src []byte, w flushWriter) ([]byte, error) {
	a.dst = dst
	_, err := w.Write(src)
	if err == nil {
		err = w.Flush()
	}
	dst = a.dst
	a.dst = nil
	return dst, err
}
