#include "http/page.h"
#include "core/json_text.h"
#include "core/sha2.h"
#include "http/bridge.h"


void
ngx_http_ag_page_add_hash(ag_buffer_t *policy, ag_str_t text)
{
    uint8_t hash[AG_SHA2_MAX_SIZE];

    ag_buffer_add(policy, ag_literal("'sha256-"));
    ag_json_add_base64(policy, ag_sha2_hash(AG_SHA256, text, hash));
    ag_buffer_add_byte(policy, '\'');
}


void
ngx_http_ag_page_add_text(ag_buffer_t *html, ag_str_t text)
{
    size_t  size;
    u_char *p, *data = (u_char *) text.data;

    size = text.len + ngx_escape_html(NULL, data, text.len);
    p = ag_buffer_reserve(html, size);

    if (p) {
        (void) ngx_escape_html(p, data, text.len);
        html->len += size;
    }
}
