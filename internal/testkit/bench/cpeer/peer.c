//go:build clibs

#include "peer.h"

#include <arpa/inet.h>
#include <lz4frame.h>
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
	design design;
	int failed;
	size_t total; // sent or delivered, of the current reply

	ZSTD_CCtx *zstd_out;
	LZ4F_cctx *lz4_out;
	buffer segment, types, payload, wire;

	ZSTD_DCtx *zstd_in;
	LZ4F_dctx *lz4_in;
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

peer *peer_new(design d, size_t size) {
	peer *p = calloc(1, sizeof *p);
	if (!p) return NULL;
	// Room for the worst case spares the loops any check. Untouched pages are free.
	size_t worst = 2 * size + 4 * CHUNK;
	p->design = d;
	p->segment = new_buffer(p, SEGMENT);
	p->types = new_buffer(p, worst);
	p->payload = new_buffer(p, worst);
	p->received = new_buffer(p, worst);
	p->plain = new_buffer(p, HEADER + CHUNK);
	p->consumer = new_buffer(p, worst);
	p->zstd_out = ZSTD_createCCtx();
	p->zstd_in = ZSTD_createDCtx();
	LZ4F_createCompressionContext(&p->lz4_out, LZ4F_VERSION);
	LZ4F_createDecompressionContext(&p->lz4_in, LZ4F_VERSION);
	if (p->failed || !p->zstd_out || !p->zstd_in || !p->lz4_out || !p->lz4_in) {
		peer_free(p);
		return NULL;
	}
	if (d == DATA) ZSTD_CCtx_setParameter(p->zstd_out, ZSTD_c_windowLog, DATA_WINDOW_LOG);
	return p;
}

void peer_free(peer *p) {
	buffer all[] = {p->segment, p->types, p->payload, p->received, p->plain, p->consumer};
	for (size_t i = 0; i < sizeof all / sizeof *all; i++) free(all[i].at);
	ZSTD_freeCCtx(p->zstd_out);
	ZSTD_freeDCtx(p->zstd_in);
	LZ4F_freeCompressionContext(p->lz4_out);
	LZ4F_freeDecompressionContext(p->lz4_in);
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
	size_t prefix = p->design == DATA ? 0 : 1 + p->types.len + 1;
	uint32_t length = htonl(4 + prefix + p->payload.len);
	send_bytes(p, "z", 1);
	send_bytes(p, &length, sizeof length);
	if (prefix) {
		send_bytes(p, p->design == MESSAGES_LZ4 ? "\2" : "\3", 1);
		send_bytes(p, p->types.at, p->types.len);
		send_bytes(p, "", 1);
	}
	send_bytes(p, p->payload.at, p->payload.len);
	p->types.len = p->payload.len = 0;
}

static void zstd_put(peer *p, const char *bytes, size_t n, ZSTD_EndDirective how) {
	ZSTD_inBuffer in = {bytes, n, 0};
	ZSTD_outBuffer out = {p->payload.at, p->payload.cap, p->payload.len};
	p->failed |= ZSTD_isError(ZSTD_compressStream2(p->zstd_out, &out, &in, how));
	p->payload.len = out.pos;
}

#define ROOM(b) (b).at + (b).len, (b).cap - (b).len

static void lz4_made(peer *p, size_t n) {
	if (LZ4F_isError(n)) p->failed = 1;
	else p->payload.len += n;
}

// CompressedMessages: a call into the library for each message, and a wrapper
// for each 128 KiB of output.
static void put_in_messages(peer *p, const char *message, size_t n) {
	p->types.at[p->types.len++] = *message;
	if (p->design == MESSAGES_LZ4) lz4_made(p, LZ4F_compressUpdate(p->lz4_out, ROOM(p->payload), message, n, NULL));
	else zstd_put(p, message, n, ZSTD_e_continue);
	if (p->payload.len >= CHUNK) send_wrapper(p);
}

static void flush_segment(peer *p) {
	zstd_put(p, p->segment.at, p->segment.len, ZSTD_e_flush);
	p->segment.len = 0;
}

// CompressedData: a flushed wrapper for each 32 KiB of input.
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
	if (p->design == DATA) flush_segment(p);
	if (p->design == MESSAGES_LZ4) lz4_made(p, LZ4F_compressEnd(p->lz4_out, ROOM(p->payload), NULL));
	else zstd_put(p, "", 0, ZSTD_e_end);
	send_wrapper(p);
}

static int is_wrapped(design d, char type) {
	return type == 'D' || type == 'd' || (d != DATA && !strchr("ZESCK", type));
}

ptrdiff_t peer_write(peer *p, const char *reply, size_t size, char *wire, size_t room) {
	p->wire = (buffer){wire, 0, room};
	p->total = 0;
	int open = 0;
	for (size_t at = 0, n; at < size; at += n) {
		n = message_size(reply + at);
		int wrapped = is_wrapped(p->design, reply[at]);
		if (open && !wrapped) end_frame(p);
		if (!open && wrapped && p->design == MESSAGES_LZ4) lz4_made(p, LZ4F_compressBegin(p->lz4_out, ROOM(p->payload), NULL));
		if (!(open = wrapped)) send_bytes(p, reply + at, n);
		else if (p->design == DATA) put_in_data(p, reply + at, n);
		else put_in_messages(p, reply + at, n);
	}
	return p->failed ? -1 : (ptrdiff_t)p->total;
}

// The receiver.

// decompress appends to plain, and returns how much it took from the payload.
static size_t decompress(peer *p, const char *payload, size_t n) {
	size_t made = CHUNK;
	if (p->design == MESSAGES_LZ4) {
		p->failed |= LZ4F_isError(LZ4F_decompress(p->lz4_in, p->plain.at + p->plain.len, &made, payload, &n, NULL));
	} else {
		ZSTD_inBuffer in = {payload, n, 0};
		ZSTD_outBuffer out = {p->plain.at + p->plain.len, CHUNK, 0};
		p->failed |= ZSTD_isError(ZSTD_decompressStream(p->zstd_in, &out, &in));
		made = out.pos, n = in.pos;
	}
	p->plain.len += made;
	p->total += made;
	return n;
}

// deliver checks each message's header and copies the bytes to the consumer.
// A header that is cut short stays for the next chunk.
static void deliver(peer *p) {
	size_t at = p->skip, len = p->plain.len;
	for (size_t n; at + HEADER <= len; at += n) {
		n = message_size(p->plain.at + at);
		p->failed |= n < HEADER || !is_wrapped(p->design, p->plain.at[at]);
	}
	size_t done = at < len ? at : len;
	memcpy(p->consumer.at, p->plain.at, done);
	memmove(p->plain.at, p->plain.at + done, len - done);
	p->skip = at - done;
	p->plain.len = len - done;
}

static void unwrap(peer *p, const char *wrapper, size_t n, int bare) {
	size_t at = p->design == DATA ? HEADER : HEADER + strlen(wrapper + HEADER) + 1;
	for (int more = 1; more && !p->failed;) {
		size_t before = p->total;
		at += decompress(p, wrapper + at, n - at);
		more = at < n || p->total - before == CHUNK;
		if (bare) p->plain.len = 0;
		else deliver(p);
	}
}

ptrdiff_t peer_read(peer *p, const char *wire, size_t size, int bare) {
	p->total = 0;
	for (size_t at = 0, n; at < size; at += n) {
		n = message_size(wire + at);
		// The copy stands for recv.
		const char *message = bare ? wire + at : memcpy(p->received.at, wire + at, n);
		if (*message == 'z') unwrap(p, message, n, bare);
		else p->total += n;
	}
	return p->failed || p->skip || p->plain.len ? -1 : (ptrdiff_t)p->total;
}
