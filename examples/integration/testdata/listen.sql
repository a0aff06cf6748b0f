SET protocol_backend_compression_threshold = 0
LISTEN news
SELECT 1 AS n
-- Notifications go plain, however long: while idle, and at the end of a query.
\aside NOTIFY news, 'a line that is long enough to pass the default threshold of one hundred bytes, with some room left to spare'
\wait
SELECT 2 AS n; NOTIFY news, 'to itself'
-- One that arrives during a transaction waits for its end.
BEGIN
\aside NOTIFY news, 'held back'
SELECT 3 AS n
COMMIT
UNLISTEN *
\aside NOTIFY news, 'unheard'
SELECT 4 AS n
