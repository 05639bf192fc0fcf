#include "http/refusal.h"
#include "core/accept.h"
#include "core/json_text.h"
#include "http/body.h"
#include "http/headers.h"
#include "http/page.h"
#include "http/security_txt.h"


#define NGX_HTTP_AG_REFUSAL_SIZE 1024


static void
ngx_http_ag_refusal_json(ag_buffer_t *out, const ngx_http_ag_refusal_t *refusal,
                         ngx_http_variable_value_t *id, ag_str_t contact)
{
    ag_buffer_printf(out,
                     "{\"type\":\"%s\",\"title\":\"%s\","
                     "\"status\":%d,\"detail\":\"%s\",\"code\":\"%s\","
                     "\"request_id\":\"%.*s\"",
                     refusal->type ? refusal->type : "about:blank",
                     refusal->title, (int) refusal->status, refusal->detail,
                     refusal->code, (int) id->len, id->data);

    if (contact.len) {
        ag_buffer_add(out, ag_literal(",\"contact\":\""));
        ag_json_escape(out, contact);
        ag_buffer_add_byte(out, '"');
    }

    ag_buffer_add(out, refusal->members);
    ag_buffer_add(out, ag_literal("}\n"));
}


void
ngx_http_ag_refusal_add_contact(ag_buffer_t *out, ag_str_t contact)
{
    ag_str_t rest = contact;

    /* A link of another scheme might run in the site's origin. */
    static const ag_str_t linked[] = { ag_string("mailto"), ag_string("https"),
                                       ag_string("tel") };

    if (contact.len == 0) {
        return;
    }

    ag_buffer_add(out, ag_literal("<p>Contact: <a"));

    if (ag_str_case_among(ag_str_cut(&rest, ':'), linked, ag_countof(linked))) {
        ag_buffer_add(out, ag_literal(" href=\""));
        ngx_http_ag_page_add_text(out, contact);
        ag_buffer_add_byte(out, '"');
    }

    ag_buffer_add_byte(out, '>');
    ngx_http_ag_page_add_text(out, contact);
    ag_buffer_add(out, ag_literal("</a></p>\n"));
}


static void
ngx_http_ag_refusal_html(ag_buffer_t *out, const ngx_http_ag_refusal_t *refusal,
                         ngx_http_variable_value_t *id, ag_str_t contact)
{
    ag_buffer_printf(
        out,
        "<!DOCTYPE html>\n"
        "<html lang=\"en\">\n"
        "<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width\">\n"
        "<meta name=\"color-scheme\" content=\"light dark\">\n"
        "<title>%d %s</title>\n"
        "<body style=\"font:1rem/1.5 system-ui,sans-serif;max-width:36rem;"
        "margin:15vh auto;padding:0 1rem\">\n"
        "<h1>%s</h1>\n"
        "<p>%s</p>\n"
        "<p>Code: <code>%s</code><br>Request: <code>%.*s</code></p>\n",
        (int) refusal->status, refusal->title, refusal->title, refusal->detail,
        refusal->code, (int) id->len, id->data);

    ngx_http_ag_refusal_add_contact(out, contact);
}


bool
ngx_http_ag_refusal_is_html(ngx_http_request_t *r)
{
    ngx_table_elt_t *accept = ngx_http_ag_header_find(r, ag_literal("accept"));

    return accept && ag_accept_prefers_html(ngx_http_ag_str(accept->value));
}


static ngx_int_t
ngx_http_ag_refusal_problem(ngx_http_ag_request_t *rq, ngx_str_t *type,
                            ngx_str_t *body)
{
    ag_pool_t                  pool;
    ag_buffer_t                out;
    ngx_http_request_t        *r = rq->r;
    ngx_http_ag_main_conf_t   *mcf;
    ngx_http_variable_value_t *id;

    mcf = ngx_http_get_module_main_conf(r, ngx_http_agent_guard_module);

    id = ngx_http_get_indexed_variable(r, mcf->request_id);
    if (id == NULL) {
        return NGX_ERROR;
    }

    pool = ngx_http_ag_pool(r->pool);
    out = ag_buffer_create(&pool, NGX_HTTP_AG_REFUSAL_SIZE);

    if (ngx_http_ag_refusal_is_html(r)) {
        ngx_str_set(type, "text/html");
        ngx_http_ag_refusal_html(&out, rq->refusal, id,
                                 ngx_http_ag_site_contact(r));

    } else {
        ngx_str_set(type, "application/problem+json");
        ngx_http_ag_refusal_json(&out, rq->refusal, id,
                                 ngx_http_ag_site_contact(r));
    }

    *body = ngx_http_ag_ngx_str(ag_buffer_text(&out));

    return out.failed ? NGX_ERROR : NGX_OK;
}


static bool
ngx_http_ag_refusal_has_error_page(ngx_http_request_t *r, ngx_uint_t status)
{
    ngx_uint_t                i;
    ngx_http_err_page_t      *pages;
    ngx_http_core_loc_conf_t *clcf;

    clcf = ngx_http_get_module_loc_conf(r, ngx_http_core_module);

    if (r->error_page || clcf->error_pages == NULL) {
        return false;
    }

    pages = clcf->error_pages->elts;

    for (i = 0; i < clcf->error_pages->nelts; i++) {
        if (pages[i].status == (ngx_int_t) status) {
            return true;
        }
    }

    return false;
}


ngx_int_t
ngx_http_ag_refusal_send(ngx_http_ag_request_t *rq)
{
    ngx_str_t                    type = ngx_string("text/plain");
    ngx_http_request_t          *r = rq->r;
    ngx_http_complex_value_t     body = { .value = ngx_null_string };
    const ngx_http_ag_refusal_t *refusal = rq->refusal;

    rq->refused = true;
    rq->answered = true;

    if (refusal->body == NGX_HTTP_AG_BODY_PAGE) {
        ngx_str_set(&type, "text/html");
        ngx_str_set(&r->headers_out.charset, "utf-8");
        body.value = ngx_http_ag_ngx_str(refusal->page);

#if (NGX_HTTP_GZIP)
        /* In a flood, compressing it would cost many times all the rest. */
        r->gzip_tested = 1;
        r->gzip_ok = 0;
#endif

    } else if (ngx_http_ag_refusal_has_error_page(r, refusal->status)) {
        return ngx_http_ag_body_drop_write(r) == NGX_OK
                   ? (ngx_int_t) refusal->status
                   : NGX_ERROR;
    }

    if (refusal->body == NGX_HTTP_AG_BODY_NGINX) {
        return (ngx_int_t) refusal->status;
    }

    if (refusal->body == NGX_HTTP_AG_BODY_PROBLEM
        && ngx_http_ag_refusal_problem(rq, &type, &body.value) != NGX_OK)
    {
        return NGX_ERROR;
    }

    r->err_status = 0;
    r->expect_tested = 1;
    r->disable_not_modified = 1;

    return ngx_http_send_response(r, refusal->status, &type, &body);
}


ag_hot ngx_int_t
ngx_http_ag_refusal_add_headers(ngx_http_ag_request_t *rq)
{
    size_t              i;
    const ag_field_t   *h;
    ngx_http_request_t *r = rq->r;

    static const ag_str_t caching[] = {
        ag_string("Cache-Control"),
        ag_string("Expires"),
        ag_string("CDN-Cache-Control"),
        ag_string("Cloudflare-CDN-Cache-Control"),
        ag_string("Surrogate-Control"),
        ag_string("Edge-Control"),
        ag_string("X-Accel-Expires"),
    };

    /* What a sandbox answers is no more fit for a cache than a refusal. */
    if (!rq->answered && rq->sandbox_name.len == 0) {
        return NGX_OK;
    }

    /* With "error_page ... = /page", a refused write would seem a success. */
    if (rq->refused && rq->subject.write && r->err_status == 0
        && r->headers_out.status < NGX_HTTP_SPECIAL_RESPONSE)
    {
        r->headers_out.status = rq->refusal->status;
        r->headers_out.status_line.len = 0;
    }

    /* The site's own policy is for its own pages, and would stop the script. */
    if (rq->refused && rq->refusal->body == NGX_HTTP_AG_BODY_PAGE) {
        ngx_http_ag_header_remove(r, ag_literal("Content-Security-Policy"));
        ngx_http_ag_header_remove(
            r, ag_literal("Content-Security-Policy-Report-Only"));
    }

    /* The way back from a challenge's wait keeps the policy of its page. */
    if (rq->answered && !rq->refused && !rq->subject.write
        && r->headers_out.status == NGX_HTTP_SEE_OTHER)
    {
        ngx_http_ag_header_remove(r, ag_literal("Referrer-Policy"));
    }

    for (i = 0; rq->refused && i < NGX_HTTP_AG_REFUSAL_HEADERS; i++) {
        h = &rq->refusal->headers[i];

        if (h->name.len
            && ngx_http_ag_header_add(r, h->name, h->value) != NGX_OK) {
            return NGX_ERROR;
        }
    }

    /* A cache in front must not serve one client's refusal to the next. */
    for (i = 0; i < ag_countof(caching); i++) {
        ngx_http_ag_header_remove(r, caching[i]);
    }

    return ngx_http_ag_header_add(r, ag_literal("Cache-Control"),
                                  ag_literal("no-store"));
}
