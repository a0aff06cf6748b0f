package conninfo

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// userFile is where libpq looks for one of the user's files.
func userFile(name, windowsName string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(os.Getenv("APPDATA"), "postgresql", windowsName)
	}
	home, _ := os.UserHomeDir() // Without a home, no file is found.
	return filepath.Join(home, string(filepath.Separator), name)
}

// tlsFile is where libpq looks for a certificate, a key or a revocation list.
func tlsFile(name string) string { return userFile(filepath.Join(".postgresql", name), name) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// readText leaves out the byte order mark that some editors write.
func readText(path string) (string, error) {
	text, err := os.ReadFile(path)
	return strings.TrimPrefix(string(text), "\uFEFF"), err
}
