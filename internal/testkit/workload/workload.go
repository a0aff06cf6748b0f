// Package workload holds the standard queries by which pgpress is compared with
// the C implementations, and records a real PostgreSQL's replies to them.
package workload

// A Workload is a query, and what the C servers send in reply to it.
type Workload struct {
	Name  string
	Query string
	C     Sizes
}

// Sizes are the bytes that answer one simple Query on a new connection at
// default settings. They were measured on PostgreSQL with each proposal's
// patch, libzstd 1.5.4 and liblz4 1.9.4, and do not depend on the machine.
type Sizes struct {
	Plain, MessagesZstd, MessagesLZ4, Data int
}

// All lists the standard workloads. accounts and repeated are mostly padding and
// flatter any codec; orders and events are the most like real data.
var All = []Workload{
	{"accounts", "SELECT * FROM pgbench_accounts", Sizes{11_389_023, 192_185, 623_289, 113_814}},
	{"accounts_100", "SELECT * FROM pgbench_accounts LIMIT 100", Sizes{11_217, 443, 773, 379}},
	{"uuids", "SELECT md5(i::text)::uuid FROM generate_series(1, 50000) i", Sizes{2_350_053, 1_098_720, 1_968_837, 1_026_051}},
	{"orders", "SELECT * FROM orders", Sizes{11_435_466, 3_028_210, 4_636_172, 2_972_802}},
	{"orders_copy", "COPY orders TO STDOUT", Sizes{9_268_776, 2_761_623, 4_137_165, 2_615_449}},
	{"events", "SELECT * FROM events", Sizes{8_267_262, 1_017_223, 2_144_905, 1_342_724}},
	{"base64", `SELECT id, replace(encode(data, 'base64'), E'\n', '') FROM blobs`, Sizes{9_835_768, 7_398_579, 9_837_212, 7_400_197}},
	{"noise", "COPY blobs TO STDOUT (FORMAT binary)", Sizes{7_378_563, 7_379_442, 7_379_724, 7_380_385}},
	{"repeated", "SELECT * FROM repeated", Sizes{62_188_972, 51_430, 322_062, 67_666}},
}
