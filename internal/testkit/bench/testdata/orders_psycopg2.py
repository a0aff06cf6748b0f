"""Prints the orders in each range of ids that it reads, through psycopg2."""
import sys

import psycopg2

QUERY = "SELECT id, customer_id, status, total, created_at, email, note FROM orders WHERE id BETWEEN %s AND %s ORDER BY id"

conn = psycopg2.connect(host="127.0.0.1", port=sys.argv[1], user="postgres", sslmode="disable")
conn.autocommit = True
cursor = conn.cursor()
for line in sys.stdin:
    first, last = map(int, line.split())
    cursor.execute(QUERY, (first, last))
    print(cursor.fetchall())
conn.close()
