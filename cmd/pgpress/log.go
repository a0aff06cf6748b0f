package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

type logFlags struct{ level, format string }

func (f *logFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.level, "log-level", "info", "least `LEVEL` to log: debug, info, warn or error")
	cmd.Flags().StringVar(&f.format, "log-format", "text", "log `FORMAT`: text or json")
}

// logger writes a line for each entry to w, which must allow concurrent Writes.
// Both formats escape the fields, so a client's text cannot forge a line.
func (f *logFlags) logger(w io.Writer) (*zap.Logger, error) {
	level, err := zapcore.ParseLevel(f.level)
	if err != nil {
		return nil, fmt.Errorf("invalid --log-level %q: use debug, info, warn or error", f.level)
	}
	layout := zap.NewProductionEncoderConfig()
	layout.EncodeTime = zapcore.ISO8601TimeEncoder
	var encoder zapcore.Encoder
	switch strings.ToLower(f.format) {
	case "text":
		encoder = zapcore.NewConsoleEncoder(layout)
	case "json":
		encoder = zapcore.NewJSONEncoder(layout)
	default:
		return nil, fmt.Errorf("invalid --log-format %q: use text or json", f.format)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.AddSync(w), level)), nil
}
