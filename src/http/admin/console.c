/* The console's page, put together from the files of src/console. */

#include "http/admin/module.h"
#include "http/headers.h"
#include "http/page.h"


#define NGX_HTTP_AG_POLICY_SIZE 512

/* It has an empty style element, and after that an empty script element. */
static const u_char ngx_http_ag_console_html[] = {
#include "console/index.html.inc"
};

/* clang-format off */

static const u_char ngx_http_ag_console_style[] = {
#include "console/theme.css.inc"
#include "console/layout.css.inc"
#include "console/controls.css.inc"
#include "console/figures.css.inc"
};

/* They share one scope.  The first makes it strict, and the last starts it. */
static const u_char ngx_http_ag_console_script[] = {
#include "console/dom.js.inc"
#include "console/api.js.inc"
#include "console/format.js.inc"
#include "console/reveal.js.inc"
#include "console/payload.js.inc"
#include "console/dialog.js.inc"
#include "console/list.js.inc"
#include "console/approvals.js.inc"
#include "console/outcomes.js.inc"
#include "console/blocks.js.inc"
#include "console/sandboxes.js.inc"
#include "console/lockdown.js.inc"
#include "console/chart.js.inc"
#include "console/traffic.js.inc"
#include "console/health.js.inc"
#include "console/main.js.inc"
};

/* clang-format on */


/* Copies *rest up to the closing tag, and then the element's text. */
static void
ngx_http_ag_console_embed(ag_buffer_t *page, ag_str_t *rest, ag_str_t tag,
                          ag_str_t text)
{
    const u_char *end = memmem(rest->data, rest->len, tag.data, tag.len);
    size_t        len = end ? (size_t) (end - rest->data) : rest->len;

    ag_buffer_add(page, ag_str(rest->data, len));
    ag_buffer_add(page, text);

    *rest = ag_str_skip(*rest, len);
}


static void
ngx_http_ag_console_policy(ag_buffer_t *policy, ag_str_t style, ag_str_t script)
{
    ag_buffer_add(policy, ag_literal("default-src 'none'; style-src "));
    ngx_http_ag_page_add_hash(policy, style);

    ag_buffer_add(policy, ag_literal("; script-src "));
    ngx_http_ag_page_add_hash(policy, script);

    ag_buffer_add(
        policy,
        ag_literal("; connect-src 'self'; img-src data:; base-uri 'none'; "
                   "form-action 'none'; frame-ancestors 'none'; "
                   "require-trusted-types-for 'script'; trusted-types 'none'"));
}


ngx_int_t
ngx_http_ag_console_send(ngx_http_request_t *r)
{
    ag_str_t                 html, style, script;
    ag_pool_t                pool = ngx_http_ag_pool(r->pool);
    ngx_str_t                type = ngx_string("text/html; charset=utf-8");
    ag_buffer_t              page, policy;
    ngx_http_complex_value_t body = { .value = ngx_null_string };

    html = ag_str(ngx_http_ag_console_html, sizeof(ngx_http_ag_console_html));
    style =
        ag_str(ngx_http_ag_console_style, sizeof(ngx_http_ag_console_style));
    script =
        ag_str(ngx_http_ag_console_script, sizeof(ngx_http_ag_console_script));

    page = ag_buffer_create(&pool, html.len + style.len + script.len + 1);
    policy = ag_buffer_create(&pool, NGX_HTTP_AG_POLICY_SIZE);

    ngx_http_ag_console_embed(&page, &html, ag_literal("</style>"), style);
    ngx_http_ag_console_embed(&page, &html, ag_literal("</script>"), script);
    ag_buffer_add(&page, html);

    ngx_http_ag_console_policy(&policy, style, script);

    if (page.failed || policy.failed
        || ngx_http_ag_header_add(r, ag_literal("Content-Security-Policy"),
                                  ag_buffer_text(&policy))
               != NGX_OK
        || ngx_http_ag_header_add(r, ag_literal("Referrer-Policy"),
                                  ag_literal("same-origin"))
               != NGX_OK)
    {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    body.value = ngx_http_ag_ngx_str(ag_buffer_text(&page));

    return ngx_http_send_response(r, NGX_HTTP_OK, &type, &body);
}
