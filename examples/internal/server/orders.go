package server

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/pgpress/pgpress/examples/internal/sqlite"
)

const createOrders = `CREATE TABLE orders (
	id integer PRIMARY KEY, customer_id integer, status text, total numeric(10,2),
	created_at timestamp, email text, note text)`

var (
	orderStatuses = strings.Fields("new paid shipped delivered cancelled")
	noteWords     = strings.Fields(`the order was shipped late customer asked for refund parcel left at
		door invoice paid in full call before delivery fragile gift wrap please return label sent address
		changed warehouse stock low express carrier delayed by weather signature required damaged box
		replacement approved discount applied second attempt pickup`)
	firstOrder = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// generateOrders creates the orders table with count rows, the same ones every time.
func generateOrders(db *sqlite.Conn, count int) error {
	for _, sql := range []string{"BEGIN", createOrders} {
		if err := db.Exec(sql); err != nil {
			return err
		}
	}
	insert, err := db.Prepare("INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?, ?)")
	if err != nil {
		return err
	}
	defer insert.Close()
	random := rand.New(rand.NewPCG(1, 2))
	for id := range int64(count) {
		if err := insert.Exec(order(random, id+1)...); err != nil {
			return err
		}
	}
	return db.Exec("COMMIT")
}

func order(random *rand.Rand, id int64) []any {
	customer := 1 + random.Int64N(20_000)
	created := firstOrder.Add(time.Duration(id*37+random.Int64N(30)) * time.Second)
	return []any{
		id,
		customer,
		orderStatuses[random.IntN(len(orderStatuses))],
		float64(random.IntN(500_000)) / 100,
		created.Format(time.DateTime),
		fmt.Sprintf("user%d@example.com", customer),
		orderNote(random),
	}
}

// orderNote returns eight words for one order in three, and NULL for the rest.
func orderNote(random *rand.Rand) any {
	if random.IntN(3) != 0 {
		return nil
	}
	words := make([]string, 8)
	for i := range words {
		words[i] = noteWords[random.IntN(len(noteWords))]
	}
	return strings.Join(words, " ")
}
