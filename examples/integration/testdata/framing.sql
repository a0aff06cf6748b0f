SET protocol_backend_compression_threshold = 0
-- By default a CompressedMessages frame stays open. CompressedData ends one at every ReadyForQuery.
SELECT 1 AS n
SELECT 2 AS n; SELECT 3 AS n
SET protocol_backend_compression_transaction_frame = on
SELECT 4 AS n
-- With transaction framing, a CompressedMessages frame lasts as long as the transaction, failed or not.
BEGIN
SELECT 5 AS n
SELECT missing
ROLLBACK
-- No frame is open, so there is none to end.
BEGIN; COMMIT
\extended SELECT 6 AS n
