/* A page of the module's own, whose style and script stand in it. */

#ifndef NGX_HTTP_AG_PAGE_H
#define NGX_HTTP_AG_PAGE_H

#include "core/buffer.h"


/* Adds the Content-Security-Policy source that admits just this inline text. */
void ngx_http_ag_page_add_hash(ag_buffer_t *policy, ag_str_t text);

void ngx_http_ag_page_add_text(ag_buffer_t *html, ag_str_t text);

#endif /* NGX_HTTP_AG_PAGE_H */
