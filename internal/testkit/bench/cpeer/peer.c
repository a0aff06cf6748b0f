//go:build clibs

#include "peer.h"

#include <arpa/inet.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum { HEADER = 5, PAGE = 4096, SEGMENT = 32 << 10, CHUNK = 128 << 10, DATA_WINDOW_LOG = 16 };

typedef struct {
	char *at;
	size_t len, cap;
} buffer;

struct peer {
	int failed;
	size_t total; // sent or delivered, of the current reply

	ZSTD_CCtx *zstd_out;
	buffer segment, payload, wire;

	ZSTD_DCtx *zstd_in;
	buffer received, plain, consumer;
	size_t skip; // the rest of a message that an earlier chunk began
};

// Whole pages, because on some processors memcpy is many times slower between
// buffers whose offsets in a page differ by a few bytes.
static buffer new_buffer(peer *p, size_t cap) {
	buffer b = {aligned_alloc(PAGE, (cap / PAGE + 1) * PAGE), 0, cap};
	p->failed |= !b.at;
	return b;
}

peer *peer_new(size_t size) {
	peer *p = calloc(1, sizeof *p);
	if (!p) return NULL;
	// Room for the worst case spares the loops any check. Untouched pages are free.
	size_t worst = 2 * size + 4 * CHUNK;
	p->segment = new_buffer(p, SEGMENT);
	p->payload = new_buffer(p, worst);
	p->received = new_buffer(p, worst);
	p->plain = new_buffer(p, HEADER + CHUNK);
	p->consumer = new_buffer(p, worst);
	p->zstd_out = ZSTD_createCCtx();
	p->zstd_in = ZSTD_createDCtx();
	if (p->failed || !p->zstd_out || !p->zstd_in) {
		peer_free(p);
		return NULL;
	}
	ZSTD_CCtx_setParameter(p->zstd_out, ZSTD_c_windowLog, DATA_WINDOW_LOG);
	return p;
}

void peer_free(peer *p) {
	buffer all[] = {p->segment, p->payload, p->received, p->plain, p->consumer};
	for (size_t i = 0; i < sizeof all / sizeof *all; i++) free(all[i].at);
	ZSTD_freeCCtx(p->zstd_out);
	ZSTD_freeDCtx(p->zstd_in);
	free(p);
}

static size_t message_size(const char *message) {
	uint32_t length;
	memcpy(&length, message + 1, sizeof length);
	return 1 + (size_t)ntohl(length);
}

// The sender.

static void send_bytes(peer *p, const void *bytes, size_t n) {
	if (p->wire.at && p->total + n > p->wire.cap) p->failed = 1;
	else if (p->wire.at) memcpy(p->wire.at + p->total, bytes, n);
	p->total += n;
}

static void send_wrapper(peer *p) {
	uint32_t length = htonl(4 + p->payload.len);
	send_bytes(p, "z", 1);
	send_bytes(p, &length, sizeof length);
	send_bytes(p, p->payload.at, p->payload.len);
	p->payload.len = 0;
}

static void zstd_put(peer *p, const char *bytes, size_t n, ZSTD_EndDirective how) {
	ZSTD_inBuffer in = {bytes, n, 0};
	ZSTD_outBuffer out = {p->payload.at, p->payload.cap, p->payload.len};
	p->failed |= ZSTD_isError(ZSTD_compressStream2(p->zstd_out, &out, &in, how));
	p->payload.len = out.pos;
}

static void flush_segment(peer *p) {
	zstd_put(p, p->segment.at, p->segment.len, ZSTD_e_flush);
	p->segment.len = 0;
}

// A flushed wrapper for each 32 KiB of input.
static void put_in_data(peer *p, const char *message, size_t n) {
	for (size_t room; n >= (room = SEGMENT - p->segment.len); message += room, n -= room) {
		memcpy(p->segment.at + p->segment.len, message, room);
		p->segment.len = SEGMENT;
		flush_segment(p);
		send_wrapper(p);
	}
	memcpy(p->segment.at + p->segment.len, message, n);
	p->segment.len += n;
}

static void end_frame(peer *p) {
	flush_segment(p);
	zstd_put(p, "", 0, ZSTD_e_end);
	send_wrapper(p);
}

static int is_wrapped(char type) { return type == 'D' || type == 'd'; }

ptrdiff_t peer_write(peer *p, const char *reply, size_t size, char *wire, size_t room) {
	p->wire = (buffer){wire, 0, room};
	p->total = 0;
	int open = 0;
	for (size_t at = 0, n; at < size; at += n) {
		n = message_size(reply + at);
		int wrapped = is_wrapped(reply[at]);
		if (open && !wrapped) end_frame(p);
		if (!(open = wrapped)) send_bytes(p, reply + at, n);
		else put_in_data(p, reply + at, n);
	}
	return p->failed ? -1 : (ptrdiff_t)p->total;
}

// The receiver.

// decompress appends to plain, and returns how much it took from the payload.
static size_t decompress(peer *p, const char *payload, size_t n) {
	ZSTD_inBuffer in = {payload, n, 0};
	ZSTD_outBuffer out = {p->plain.at + p->plain.len, CHUNK, 0};
	p->failed |= ZSTD_isError(ZSTD_decompressStream(p->zstd_in, &out, &in));
	p->plain.len += out.pos;
	p->total += out.pos;
	return in.pos;
}

// deliver checks each message's header and copies the bytes to the consumer.
// A header that is cut short stays for the next chunk.
static void deliver(peer *p) {
	size_t at = p->skip, len = p->plain.len;
	for (size_t n; at + HEADER <= len; at += n) {
		n = message_size(p->plain.at + at);
		p->failed |= n < HEADER || !is_wrapped(p->plain.at[at]);
	}
	size_t done = at < len ? at : len;
	memcpy(p->consumer.at, p->plain.at, done);
	memmove(p->plain.at, p->plain.at + done, len - done);
	p->skip = at - done;
	p->plain.len = len - done;
}

static void unwrap(peer *p, const char *wrapper, size_t n) {
	size_t at = HEADER;
	for (int more = 1; more && !p->failed;) {
		size_t before = p->total;
		at += decompress(p, wrapper + at, n - at);
		more = at < n || p->total - before == CHUNK;
		deliver(p);
	}
}

ptrdiff_t peer_read(peer *p, const char *wire, size_t size) {
	p->total = 0;
	for (size_t at = 0, n; at < size; at += n) {
		n = message_size(wire + at);
		// The copy stands for recv.
		const char *message = memcpy(p->received.at, wire + at, n);
		if (*message == 'z') unwrap(p, message, n);
		else p->total += n;
	}
	return p->failed || p->skip || p->plain.len ? -1 : (ptrdiff_t)p->total;
}
