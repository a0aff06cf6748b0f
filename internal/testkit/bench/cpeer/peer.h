#include <stddef.h>

typedef struct peer peer;

// peer_new makes both ends of a connection, for replies of up to size bytes.
peer *peer_new(size_t size);
void peer_free(peer *p);

// peer_write sends a reply as one frame, to wire unless that is NULL. It
// returns how many bytes that takes, or -1.
ptrdiff_t peer_write(peer *p, const char *reply, size_t size, char *wire, size_t room);

// peer_read receives what peer_write sent. It returns how many plain bytes
// that makes, or -1.
ptrdiff_t peer_read(peer *p, const char *wire, size_t size);
