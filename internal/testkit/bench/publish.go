//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
)

// publish puts a section's summary into the docs, with its chart.
func publish(dir, section string, r *report) {
	text := r.summary.String()
	if r.chart != nil {
		file := "benchmarks-" + section + ".svg"
		must(os.WriteFile(filepath.Join(dir, file), []byte(r.chart.svg()), 0o644))
		text += fmt.Sprintf("\n![%s](%s)\n", r.chart.title, file)
	}
	page := filepath.Join(dir, "benchmarks.md")
	updated := get(replaceBlock(string(get(os.ReadFile(page))), section, text+"\n"+provenance()+"\n"))
	must(os.WriteFile(page, []byte(updated), 0o644))
}

// replaceBlock replaces what stands between a section's two markers.
func replaceBlock(page, section, text string) (string, error) {
	begin := "<!-- begin " + section + " -->\n"
	end := "<!-- end " + section + " -->"
	before, rest, _ := strings.Cut(page, begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return "", fmt.Errorf("the page has no markers for the section %s", section)
	}
	return before + begin + "\n" + text + "\n" + end + after, nil
}

// provenance goes with every section, since each can be measured apart.
func provenance() string {
	processor := runtime.GOARCH
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(get(os.ReadFile("/proc/cpuinfo"))); match != nil {
		processor = string(match[1])
	}
	postgres := find(output(exec.Command(get(pgtest.Find("postgres")), "--version")), `\) ([\w.]+)`)
	return fmt.Sprintf("<sub>%s; %s, %d cores, Linux; %s, PostgreSQL %s, %s.</sub>",
		time.Now().Format(time.DateOnly), processor, runtime.NumCPU(), runtime.Version(), postgres, cLibraries)
}
