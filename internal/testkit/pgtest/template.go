package pgtest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// Small WAL segments make the data directory quicker to copy.
var initdbFlags = []string{"-U", User, "-E", "UTF8", "--no-locale", "--no-sync", "--wal-segsize=1"}

// templateLock keeps parallel tests from each making the template.
var templateLock sync.Mutex

// createDataDir copies what an earlier initdb made, which is many times quicker
// than running initdb again.
func (c *Cluster) createDataDir() error {
	template, err := templateDir()
	if err != nil {
		return err
	}
	if err := c.ensureTemplate(template); err != nil {
		return err
	}
	if err := os.CopyFS(c.dataDir(), os.DirFS(template)); err != nil {
		return err
	}
	if err := os.Chmod(c.dataDir(), 0o700); err != nil {
		return err
	}
	return filepath.WalkDir(c.dataDir(), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return c.owner.take(path)
	})
}

// templateDir returns a place in the user's cache. Its name changes when another
// PostgreSQL is chosen or installed.
func templateDir() (string, error) {
	initdb, err := Find("initdb")
	if err != nil {
		return "", err
	}
	info, err := os.Stat(initdb)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	key := sha256.Sum256(fmt.Append(nil, initdb, info.ModTime().Unix(), info.Size(), initdbFlags))
	return filepath.Join(cache, "pgpress", fmt.Sprintf("initdb-%x", key[:8])), nil
}

// ensureTemplate runs initdb unless the template exists. The template appears
// whole or not at all, since the tests of other packages run at the same time.
func (c *Cluster) ensureTemplate(template string) error {
	templateLock.Lock()
	defer templateLock.Unlock()
	if _, err := os.Stat(template); err == nil {
		return nil
	}
	// The cluster's owner may be unable to reach our cache.
	fresh := filepath.Join(c.Dir, "initdb")
	defer func() { _ = os.RemoveAll(fresh) }()
	if err := c.run("", "initdb", append([]string{"-D", fresh}, initdbFlags...)...); err != nil {
		return err
	}
	draft := template + "." + filepath.Base(c.Dir)
	defer func() { _ = os.RemoveAll(draft) }()
	if err := os.CopyFS(draft, os.DirFS(fresh)); err != nil {
		return err
	}
	err := os.Rename(draft, template)
	if errors.Is(err, fs.ErrExist) {
		return nil // another process was quicker
	}
	return err
}
