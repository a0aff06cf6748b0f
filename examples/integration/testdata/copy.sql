CREATE TABLE notes (id integer, note text)
-- Only CompressedData compresses what the client sends. Its frame ends before CopyDone or CopyFail.
COPY notes FROM STDIN
1	a line that is long enough to pass the default threshold of one hundred bytes, with some room left to spare
2	a line that is long enough to pass the default threshold of one hundred bytes, with some room left to spare
\.
COPY notes FROM STDIN
3	a line that is long enough to pass the default threshold of one hundred bytes, with some room left to spare
\fail
-- The server refuses the first row, and must still decode the second.
COPY notes FROM STDIN
four	a line that is long enough to pass the default threshold of one hundred bytes, with some room left to spare
5	a line that is long enough to pass the default threshold of one hundred bytes, with some room left to spare
\.
COPY notes FROM STDIN
6	a line that is long enough to pass the default threshold of one hundred bytes, with some room left to spare
\.
COPY notes TO STDOUT
COPY (SELECT id FROM notes) TO STDOUT
