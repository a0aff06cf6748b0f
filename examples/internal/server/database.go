package server

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/pgpress/pgpress/examples/internal/sqlite"
)

// database is the SQLite file that all sessions share, each through a connection of its own.
type database struct {
	path    string
	tempDir string       // "" if the user named the file
	keeper  *sqlite.Conn // without it, each last session to leave would checkpoint and delete the WAL
}

func openDatabase(path string, orders int) (_ *database, err error) {
	d := &database{path: path}
	if path == "" {
		d.tempDir, err = os.MkdirTemp("", "pgpress-example-")
		if err != nil {
			return nil, err
		}
		d.path = filepath.Join(d.tempDir, "example.db")
	}
	if err := d.initialize(orders); err != nil {
		_ = d.close() // err says more
		return nil, fmt.Errorf("open %s: %w", d.path, err)
	}
	return d, nil
}

func (d *database) initialize(orders int) (err error) {
	d.keeper, err = d.connect()
	if err != nil {
		return err
	}
	used, err := hasSchema(d.keeper)
	if err == nil && !used {
		err = generateOrders(d.keeper, orders)
	}
	if err != nil {
		return err
	}
	return d.keeper.Exec("PRAGMA journal_mode = WAL") // so that a slow reader blocks no writer
}

func hasSchema(db *sqlite.Conn) (bool, error) {
	objects, err := db.Prepare("SELECT 1 FROM sqlite_schema")
	if err != nil {
		return false, err
	}
	defer objects.Close()
	return objects.Step()
}

func (d *database) connect() (*sqlite.Conn, error) {
	db, err := sqlite.Open(d.path)
	if err != nil {
		return nil, err
	}
	err = db.Exec("PRAGMA foreign_keys = ON")
	if err == nil && d.tempDir != "" {
		err = db.Exec("PRAGMA synchronous = OFF") // the file does not outlive the server
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func (d *database) close() error {
	if d.keeper != nil {
		d.keeper.Close()
	}
	if d.tempDir == "" {
		return nil
	}
	return os.RemoveAll(d.tempDir)
}
