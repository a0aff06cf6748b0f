SET protocol_backend_compression_threshold = 0
-- An error follows the rows that came before it, and is never compressed.
SELECT CASE WHEN id < 3 THEN id ELSE json('bad') END AS n FROM orders
\extended SELECT CASE WHEN id < 3 THEN id ELSE json('bad') END AS n FROM orders
-- Nor is a notice.
COMMIT
-- A refused setting changes nothing.
SET protocol_backend_compression = brotli
SET protocol_backend_compression = 'zstd:99'
SET protocol_backend_compression = 'zstd:19'
SET protocol_backend_compression = 'zstd:workers=2'
SET protocol_backend_compression_threshold = -1
SET protocol_backend_compression_allowed_algorithms = none
SHOW protocol_backend_compression
-- An error undoes the SET before it.
SET protocol_backend_compression = none; SELECT missing
SELECT 1 AS n
