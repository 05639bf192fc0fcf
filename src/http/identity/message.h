/* nginx's request, as the client that signed it saw it. */

#ifndef NGX_HTTP_AG_MESSAGE_H
#define NGX_HTTP_AG_MESSAGE_H

#include "core/message.h"
#include "http/request.h"


/* Whether there is a Signature-Input or a Signature-Agent header. */
bool ngx_http_ag_message_is_signed(ngx_http_request_t *r);

/* No forwarding header has any say in it. */
ngx_int_t ngx_http_ag_message_build(ngx_http_ag_request_t *rq, bool https,
                                    ag_message_t *message);

#endif /* NGX_HTTP_AG_MESSAGE_H */
