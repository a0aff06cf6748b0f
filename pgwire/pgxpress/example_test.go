package pgxpress_test

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgpress/pgpress/pgwire/pgxpress"
)

func ExampleConfigure() {
	for _, dsn := range []string{"host=db compression=prefer", "postgres://db/shop?compression=lz4:13"} {
		cfg, _ := pgxpool.ParseConfig(dsn)
		fmt.Println(pgxpress.Configure(&cfg.ConnConfig.Config))
		// Then pgxpool.NewWithConfig(ctx, cfg), as usual.
	}
	// Output:
	// <nil>
	// invalid compression: "lz4:13" is not off, prefer or a method: lz4 takes a level from 0 to 12, not 13
}
