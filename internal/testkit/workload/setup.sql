-- The tables behind the standard workloads, apart from pgbench's own.
-- Deterministic: no random(), no now().

CREATE FUNCTION pick(seed text, n int) RETURNS int IMMUTABLE LANGUAGE sql
AS $$ SELECT (('x' || left(md5(seed), 7))::bit(28)::int) % n $$;

CREATE FUNCTION words(seed text, n int) RETURNS text IMMUTABLE LANGUAGE sql AS $$
  SELECT string_agg((ARRAY[
    'the','order','was','shipped','late','customer','asked','for','refund','parcel','left','at',
    'door','invoice','paid','in','full','call','before','delivery','fragile','gift','wrap','please',
    'return','label','sent','address','changed','warehouse','stock','low','express','carrier',
    'delayed','by','weather','signature','required','damaged','box','replacement','approved',
    'discount','applied','second','attempt','pickup'])[1 + pick(seed || i, 48)], ' ')
  FROM generate_series(1, n) i $$;

CREATE TABLE orders AS
SELECT i AS id,
       1 + pick('c' || i, 20000) AS customer_id,
       (ARRAY['new','paid','shipped','delivered','cancelled'])[1 + pick('s' || i, 5)] AS status,
       (pick('t' || i, 500000) / 100.0)::numeric(10,2) AS total,
       timestamp '2026-01-01' + (i * 37 + pick('d' || i, 30)) * interval '1 second' AS created_at,
       'user' || pick('c' || i, 20000) || '@example.com' AS email,
       CASE WHEN pick('n' || i, 3) = 0 THEN words('w' || i, 8) END AS note
FROM generate_series(1, 100000) i;

CREATE TABLE events AS
SELECT i AS id, jsonb_build_object(
         'event_id', md5('e' || i)::uuid,
         'type', (ARRAY['page_view','add_to_cart','checkout','search'])[1 + pick('y' || i, 4)],
         'at', timestamp '2026-01-01' + i * interval '1.7 second',
         'user', jsonb_build_object('id', pick('u' || i, 5000), 'plan', 'standard', 'locale', 'en_GB'),
         'items', (SELECT jsonb_agg(jsonb_build_object(
                     'sku', 'SKU-' || pick('k' || i || j, 3000), 'quantity', 1 + pick('q' || i || j, 4),
                     'unit_price', pick('k' || i || j, 3000) / 10.0::float8, 'currency', 'EUR',
                     'description', words('x' || pick('k' || i || j, 3000), 5)))
                   FROM generate_series(1, 1 + pick('m' || i, 9)) j)) AS doc
FROM generate_series(1, 10000) i;

CREATE TABLE blobs AS
SELECT i AS id,
       (SELECT string_agg(sha512((i || ':' || j)::bytea), ''::bytea) FROM generate_series(1, 384) j) AS data
FROM generate_series(1, 300) i;

CREATE TABLE repeated AS
SELECT i AS id, repeat('ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789', 100) AS payload
FROM generate_series(1, 10000) i;
