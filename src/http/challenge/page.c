/* The page of a challenge: its texts, and the template that they go into. */

#include "http/page.h"
#include "core/ascii.h"
#include "core/json_text.h"
#include "core/local_url.h"
#include "core/puzzle.h"
#include "http/challenge/module.h"
#include "http/conf.h"
#include "http/refusal.h"
#include "http/security_txt.h"


/* Room for all that is not in the template, unless a text or target is long. */
#define NGX_HTTP_AG_PAGE_MARGIN 2048

/* A "{name}" of the template.  The texts come first. */
enum {
    NGX_HTTP_AG_SLOT_STYLE = NGX_HTTP_AG_TEXTS,
    NGX_HTTP_AG_SLOT_SCRIPT,
    NGX_HTTP_AG_SLOT_WORKER,
    NGX_HTTP_AG_SLOT_STATUS,
    NGX_HTTP_AG_SLOT_TICKET,
    NGX_HTTP_AG_SLOT_TARGET,
    NGX_HTTP_AG_SLOT_REFRESH,
    NGX_HTTP_AG_SLOT_LINK,
    NGX_HTTP_AG_SLOT_REQUEST,
    NGX_HTTP_AG_SLOT_CONTACT,
    NGX_HTTP_AG_SLOT_NONE
};

typedef struct {
    ag_str_t   before;
    ngx_uint_t slot;
} ngx_http_ag_piece_t;

struct ngx_http_ag_template_s {
    ngx_array_t pieces; /* of ngx_http_ag_piece_t */
    size_t      size;
    ag_str_t    policy;
    ag_str_t    style;
    ag_str_t    script;
    ag_str_t    worker;
};


static const u_char ngx_http_ag_page_html[] = {
#include "http/challenge/page/page.html.inc"
};

static const u_char ngx_http_ag_page_css[] = {
#include "http/challenge/page/page.css.inc"
};

static const u_char ngx_http_ag_page_js[] = {
#include "http/challenge/page/page.js.inc"
};

static const u_char ngx_http_ag_worker_js[] = {
#include "http/challenge/page/worker.js.inc"
};

static const char *ngx_http_ag_slot_names[] = {
    "language",  "title",      "message", "working",  "done",   "waiting",
    "no_script", "no_cookies", "failed",  "continue", "retry",  "style",
    "script",    "worker",     "status",  "ticket",   "target", "refresh",
    "link",      "request",    "contact", NULL
};

/* None needs escaping. */
static const ag_str_t ngx_http_ag_default_texts[NGX_HTTP_AG_TEXTS] = {
    [NGX_HTTP_AG_TEXT_LANGUAGE] = ag_string("en"),
    [NGX_HTTP_AG_TEXT_TITLE] = ag_string("One moment, please"),
    [NGX_HTTP_AG_TEXT_MESSAGE] = ag_string(
        "This site makes a short check to keep automated traffic from slowing "
        "it down. A cookie remembers that you have passed."),
    [NGX_HTTP_AG_TEXT_WORKING] = ag_string("Checking your browser…"),
    [NGX_HTTP_AG_TEXT_DONE] = ag_string("Done. Loading the page…"),
    [NGX_HTTP_AG_TEXT_WAITING] = ag_string(
        "Wait a few seconds. If the page does not load by itself, continue."),
    [NGX_HTTP_AG_TEXT_NO_SCRIPT] = ag_string(
        "The check needs JavaScript. Allow it for this site, and load the page "
        "again."),
    [NGX_HTTP_AG_TEXT_NO_COOKIES] = ag_string(
        "Your browser did not keep the cookie. Allow cookies for this site, "
        "and try again."),
    [NGX_HTTP_AG_TEXT_FAILED] = ag_string("The check could not be completed."),
    [NGX_HTTP_AG_TEXT_CONTINUE] = ag_string("Continue"),
    [NGX_HTTP_AG_TEXT_RETRY] = ag_string("Try again"),
};


char *
ngx_http_ag_challenge_text(ngx_conf_t *cf, ngx_command_t *cmd, void *conf)
{
    ngx_http_ag_challenge_loc_conf_t *lcf = conf;

    ngx_str_t *value = cf->args->elts;
    ngx_uint_t text;

    if (!ngx_http_ag_conf_choice(&value[1], ngx_http_ag_slot_names, &text)
        || text >= NGX_HTTP_AG_TEXTS)
    {
        return ngx_http_ag_conf_error(
            cf,
            "unknown text \"%V\"; write language, title, message, working, "
            "done, waiting, no_script, no_cookies, failed, continue or retry",
            &value[1]);
    }

    if (lcf->texts == NULL) {
        lcf->texts = ngx_pcalloc(cf->pool, NGX_HTTP_AG_TEXTS * sizeof(void *));
        if (lcf->texts == NULL) {
            return NGX_CONF_ERROR;
        }
    }

    if (lcf->texts[text]) {
        return "is duplicate";
    }

    return (char *) ngx_http_ag_param_complex(cf, &value[2], &lcf->texts[text]);
}


/* Without indentation, empty lines and lines of comment. */
static ag_str_t
ngx_http_ag_template_shrink(ag_buffer_t *out, const u_char *data, size_t size)
{
    size_t   start = out->len;
    ag_str_t line, rest = ag_str(data, size);

    while (rest.len) {
        line = ag_ascii_trim(ag_str_cut(&rest, '\n'));

        if (line.len && line.data[0] != '*' && line.data[0] != '/') {
            ag_buffer_add(out, line);
            ag_buffer_add_byte(out, '\n');
        }
    }

    return ag_str_skip(ag_buffer_text(out), start);
}


static ngx_int_t
ngx_http_ag_template_split(ngx_conf_t *cf, ngx_http_ag_template_t *template,
                           ag_str_t    html)
{
    ngx_str_t            name;
    ngx_http_ag_piece_t *piece;

    while (html.len) {
        piece = ngx_http_ag_conf_push(cf, &template->pieces, sizeof(*piece));
        if (piece == NULL) {
            return NGX_ERROR;
        }

        piece->before = ag_str_cut(&html, '{');
        name = ngx_http_ag_ngx_str(ag_str_cut(&html, '}'));

        if (!ngx_http_ag_conf_choice(&name, ngx_http_ag_slot_names,
                                     &piece->slot)) {
            piece->slot = NGX_HTTP_AG_SLOT_NONE;
        }
    }

    return NGX_OK;
}


ngx_http_ag_template_t *
ngx_http_ag_challenge_template(ngx_conf_t *cf)
{
    ag_str_t                html;
    ag_pool_t               pool = ngx_http_ag_pool(cf->pool);
    ag_buffer_t             text, policy;
    ngx_http_ag_template_t *t;

    t = ngx_pcalloc(cf->pool, sizeof(ngx_http_ag_template_t));
    if (t == NULL) {
        return NULL;
    }

    /* It never has to grow, which would move the parts. */
    text = ag_buffer_create(&pool, sizeof(ngx_http_ag_page_html)
                                       + sizeof(ngx_http_ag_page_css)
                                       + sizeof(ngx_http_ag_page_js)
                                       + sizeof(ngx_http_ag_worker_js));

    html = ngx_http_ag_template_shrink(&text, ngx_http_ag_page_html,
                                       sizeof(ngx_http_ag_page_html));
    t->style = ngx_http_ag_template_shrink(&text, ngx_http_ag_page_css,
                                           sizeof(ngx_http_ag_page_css));
    t->script = ngx_http_ag_template_shrink(&text, ngx_http_ag_page_js,
                                            sizeof(ngx_http_ag_page_js));
    t->worker = ngx_http_ag_template_shrink(&text, ngx_http_ag_worker_js,
                                            sizeof(ngx_http_ag_worker_js));
    t->size = text.len;

    policy = ag_buffer_create(&pool, 256);

    ag_buffer_add(&policy, ag_literal("default-src 'none'; style-src "));
    ngx_http_ag_page_add_hash(&policy, t->style);
    ag_buffer_add(&policy, ag_literal("; script-src "));
    ngx_http_ag_page_add_hash(&policy, t->script);
    ag_buffer_add(&policy, ag_literal("; worker-src blob:; child-src blob:; "
                                      "connect-src 'self'; img-src data:; "
                                      "base-uri 'none'; form-action 'none'"));

    t->policy = ag_buffer_text(&policy);

    return (text.failed || policy.failed
            || ngx_http_ag_template_split(cf, t, html) != NGX_OK)
               ? NULL
               : t;
}


/* A text that comes out empty is the default, so a "map" needs none. */
static void
ngx_http_ag_page_say(ag_buffer_t *out, ngx_http_request_t *r, ngx_uint_t text)
{
    ngx_str_t                  value = ngx_null_string;
    ngx_http_complex_value_t **texts = ngx_http_ag_challenge_conf(r)->texts;

    if (texts && texts[text]
        && ngx_http_complex_value(r, texts[text], &value) != NGX_OK)
    {
        out->failed = true;

    } else if (value.len) {
        ngx_http_ag_page_add_text(out, ngx_http_ag_str(value));

    } else {
        ag_buffer_add(out, ngx_http_ag_default_texts[text]);
    }
}


static void
ngx_http_ag_page_add_url(ag_buffer_t *out, const ngx_http_ag_page_t *page)
{
    ag_buffer_t url = ag_buffer_create(out->pool, page->target.len + 3);

    if (page->waits.len) {
        ag_buffer_add(out, ag_literal(NGX_HTTP_AG_OWN_PATHS "wait/"));
        ag_buffer_add(out, page->waits);
    }

    ag_local_url_add(&url, page->target);
    ngx_http_ag_page_add_text(out, ag_buffer_text(&url));

    out->failed |= url.failed;
}


static void
ngx_http_ag_page_add_refresh(ag_buffer_t *out, const ngx_http_ag_page_t *page)
{
    if (page->refreshes) {
        ag_buffer_add(
            out,
            ag_literal("<noscript><meta http-equiv=\"refresh\" content=\""));
        ag_json_add_number(out, NGX_HTTP_AG_WAIT_SECONDS);
        ag_buffer_add(out, ag_literal("; url="));
        ngx_http_ag_page_add_url(out, page);
        ag_buffer_add(out, ag_literal("\"></noscript>"));
    }
}


static void
ngx_http_ag_page_add_link(ag_buffer_t *out, ngx_http_request_t *r,
                          const ngx_http_ag_page_t *page)
{
    if (page->target.len) {
        ag_buffer_add(out, ag_literal("<a id=\"on\" rel=\"nofollow\" href=\""));
        ngx_http_ag_page_add_url(out, page);
        ag_buffer_add(out, ag_literal("\">"));
        ngx_http_ag_page_say(out, r,
                             page->waits.len ? NGX_HTTP_AG_TEXT_CONTINUE
                                             : NGX_HTTP_AG_TEXT_RETRY);
        ag_buffer_add(out, ag_literal("</a>"));
    }
}


static void
ngx_http_ag_page_fill(ag_buffer_t *out, ngx_http_request_t *r,
                      const ngx_http_ag_page_t *page, ngx_uint_t slot)
{
    const ngx_http_ag_template_t *template = ngx_http_ag_challenger->page;

    switch (slot) {

    case NGX_HTTP_AG_SLOT_STYLE:
        ag_buffer_add(out, template->style);
        break;

    case NGX_HTTP_AG_SLOT_SCRIPT:
        ag_buffer_add(out, template->script);
        break;

    case NGX_HTTP_AG_SLOT_WORKER:
        ag_buffer_add(out, template->worker);
        break;

    case NGX_HTTP_AG_SLOT_STATUS:
        ngx_http_ag_page_say(out, r, page->status);
        break;

    case NGX_HTTP_AG_SLOT_TICKET:
        ag_buffer_add(out, page->ticket);
        break;

    case NGX_HTTP_AG_SLOT_TARGET:
        ag_json_add_number(out, ag_puzzle_target(page->work));
        break;

    case NGX_HTTP_AG_SLOT_REFRESH:
        ngx_http_ag_page_add_refresh(out, page);
        break;

    case NGX_HTTP_AG_SLOT_LINK:
        ngx_http_ag_page_add_link(out, r, page);
        break;

    case NGX_HTTP_AG_SLOT_REQUEST:
        ag_buffer_add(out, ngx_http_ag_request_id(r));
        break;

    case NGX_HTTP_AG_SLOT_CONTACT:
        ngx_http_ag_refusal_add_contact(out, ngx_http_ag_site_contact(r));
        break;

    case NGX_HTTP_AG_SLOT_NONE:
        break;

    default:
        ngx_http_ag_page_say(out, r, slot);
    }
}


ngx_int_t
ngx_http_ag_challenge_show(ngx_http_ag_request_t    *rq,
                           const ngx_http_ag_page_t *page)
{
    ag_pool_t              pool = ngx_http_ag_pool(rq->r->pool);
    ngx_uint_t             i;
    ag_buffer_t            out;
    ngx_http_ag_refusal_t *refusal;
    const ngx_http_ag_template_t *template = ngx_http_ag_challenger->page;
    const ngx_http_ag_piece_t *pieces = template->pieces.elts;

    out = ag_buffer_create(&pool, template->size + NGX_HTTP_AG_PAGE_MARGIN);

    for (i = 0; i < template->pieces.nelts; i++) {
        ag_buffer_add(&out, pieces[i].before);
        ngx_http_ag_page_fill(&out, rq->r, page, pieces[i].slot);
    }

    refusal = ngx_palloc(rq->r->pool, sizeof(ngx_http_ag_refusal_t));

    if (refusal == NULL || out.failed) {
        return NGX_ERROR;
    }

    *refusal = (ngx_http_ag_refusal_t){
        .status = NGX_HTTP_FORBIDDEN,
        .code = page->code,
        .body = NGX_HTTP_AG_BODY_PAGE,
        .page = ag_buffer_text(&out),
        .headers = { { ag_string("Content-Security-Policy"),
                       template->policy } },
    };

    return ngx_http_ag_refuse(rq, refusal);
}
