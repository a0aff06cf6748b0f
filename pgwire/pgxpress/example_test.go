package pgxpress_test

import (
	"context"
	"fmt"
	"log"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pgpress/pgpress/pgwire/pgxpress"
)

// A pool connects when it is first used.
func ExampleConfigure_pool() {
	cfg, err := pgxpool.ParseConfig("host=db compression=prefer")
	if err != nil {
		log.Fatal(err)
	}
	if err := pgxpress.Configure(&cfg.ConnConfig.Config); err != nil {
		log.Fatal(err)
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), cfg)
	fmt.Println(err)
	pool.Close()
	// Output: <nil>
}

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
