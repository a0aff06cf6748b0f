SET protocol_backend_compression_threshold = 0
SELECT 1 AS n
-- Another algorithm ends the frame. CompressedData has only zstd.
SET protocol_backend_compression = lz4
SELECT 2 AS n
SET protocol_backend_compression = 'zstd:9'
SELECT 3 AS n
-- The same method, spelled differently, changes nothing.
SET protocol_backend_compression = 'zstd:level=9'
-- none pauses compression, until the setting is undone.
BEGIN; SET LOCAL protocol_backend_compression = none
SELECT 4 AS n
COMMIT
SELECT 5 AS n
BEGIN; SAVEPOINT a; SET protocol_backend_compression = 'zstd:1'; SELECT 6 AS n
ROLLBACK TO a; SHOW protocol_backend_compression
COMMIT
RESET ALL
SHOW protocol_backend_compression
