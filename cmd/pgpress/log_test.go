package main

import (
	"strings"
	"testing"

	"go.uber.org/zap"
)

func TestClientsTextCannotForgeALine(t *testing.T) {
	for _, format := range []string{"text", "JSON"} {
		var out strings.Builder
		log, err := (&logFlags{level: "INFO", format: format}).logger(&out)
		if err != nil {
			t.Fatal(err)
		}
		log.Debug("below the level")
		log.Info("connection closed", zap.String("user", "eve\n\x1b[2Jinfo"))
		if got := out.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, `eve\n\u001b[2Jinfo`) {
			t.Errorf("%s gives %q", format, got)
		}
	}
}
