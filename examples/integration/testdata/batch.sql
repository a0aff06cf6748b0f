SET protocol_backend_compression_threshold = 0
-- No limit: one wrapper.
SELECT id FROM orders LIMIT 5
-- A wrapper holds at most N messages.
SET protocol_backend_compression_number_messages = 2
SELECT id FROM orders LIMIT 5
SET protocol_backend_compression_number_messages = 1
SELECT id FROM orders LIMIT 2
-- A batch that is smaller than the threshold does not keep rows from being compressed.
SET protocol_backend_compression_number_messages = 2; RESET protocol_backend_compression_threshold
SELECT id FROM orders
