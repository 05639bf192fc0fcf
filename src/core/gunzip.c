#include "core/gunzip.h"
#include "core/buffer.h"

#define ZLIB_CONST
#include <zlib.h>


#define AG_GUNZIP_PIECE 16384
#define AG_GUNZIP_BITS  (16 + MAX_WBITS) /* gzip's frame, and no other */


bool
ag_gunzip(const ag_pool_t *pool, ag_str_t packed, size_t max_size,
          ag_str_t *plain)
{
    int         rc;
    z_stream    z = { .next_in = packed.data, .avail_in = (uInt) packed.len };
    ag_buffer_t out;

    if (packed.len > UINT32_MAX || inflateInit2(&z, AG_GUNZIP_BITS) != Z_OK) {
        return false;
    }

    out = ag_buffer_create(pool, 4 * packed.len + AG_GUNZIP_PIECE + 1);

    do {
        z.next_out = ag_buffer_reserve(&out, AG_GUNZIP_PIECE);
        z.avail_out = AG_GUNZIP_PIECE;

        rc = z.next_out ? inflate(&z, Z_NO_FLUSH) : Z_MEM_ERROR;
        out.len += AG_GUNZIP_PIECE - z.avail_out;

        /* One stream may follow another. */
        if (rc == Z_STREAM_END && z.avail_in > 0) {
            rc = inflateReset(&z);
        }
    } while (rc == Z_OK && out.len <= max_size);

    (void) inflateEnd(&z);

    *plain = ag_buffer_text(&out);

    return rc == Z_STREAM_END && out.len <= max_size;
}
