//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"

	"github.com/pgpress/pgpress/internal/testkit/command"
	"github.com/pgpress/pgpress/internal/testkit/workload"
)

var catalogNames = []string{
	"pg_proc", "pg_attribute", "pg_class", "pg_type", "pg_depend", "pg_description",
	"pg_operator", "pg_rewrite", "pg_settings", "information_schema.columns",
}

// catalogs compares the default with the first release's --columns, on
// PostgreSQL's own tables. Those differ between versions, so both are measured.
func (b *bench) catalogs(r *report) {
	released := filepath.Join(b.tempDir(), "pgpress")
	must(command.BuildFirstRelease(released))
	out := r.table("Bytes:", "Catalog", "plain", "data", "first release's --columns", "default")
	for _, name := range catalogNames {
		query := "TABLE " + name
		reply := get(workload.Record(b.ctx, b.database(), query))
		before := columnsBytes(output(exec.Command(released, "measure", b.database().ConnString(), "-c", query, "--json")))
		now := wireSize(defaultMode, download(reply))
		out.add(name, commas(len(reply)), commas(wireSize(standardMode, download(reply))), commas(before), commas(now))
		r.check(name+": bytes against the first release's --columns", "%.3f", ratio(now, before), atMost(1.02))
	}
}

// columnsBytes reads the JSON of pgpress measure.
func columnsBytes(text string) int {
	var measured struct {
		Results []struct {
			Extension string
			Bytes     int
		}
	}
	must(json.Unmarshal([]byte(text), &measured))
	for _, result := range measured.Results {
		if result.Extension == "--columns" {
			return result.Bytes
		}
	}
	panic(failure{errors.New("pgpress measure has no result for --columns")})
}
