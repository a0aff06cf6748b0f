-- Under the default of 100 bytes, a small result goes plain.
SELECT 1 AS n
-- CompressedMessages counts this RowDescription (27 bytes) and the row (31); CompressedData, only the row.
SET protocol_backend_compression_threshold = 58
SELECT 'twenty bytes of text' AS n
SET protocol_backend_compression_threshold = 57
SELECT 'twenty bytes of text' AS n
SET protocol_backend_compression_threshold = 31
SELECT 'twenty bytes of text' AS n
SET protocol_backend_compression_threshold = 30
SELECT 'twenty bytes of text' AS n
-- The count restarts with each statement.
SELECT 'twenty bytes of text' AS n; SELECT 1 AS n; SELECT 1 AS n WHERE false
-- At zero, all that may be compressed is.
SET protocol_backend_compression_threshold = 0
SELECT 1 AS n
\extended SELECT 1 AS n
