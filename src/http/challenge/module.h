/* What the files of the challenge share. */

#ifndef NGX_HTTP_AG_CHALLENGE_MODULE_H
#define NGX_HTTP_AG_CHALLENGE_MODULE_H

#include "core/ticket.h"
#include "http/challenge/challenge.h"
#include "http/metrics.h"


/* The module's own paths.  page/page.js knows them too. */
#define NGX_HTTP_AG_OWN_PATHS "/.well-known/agent-guard/"

#define NGX_HTTP_AG_WAIT_SECONDS 3

typedef enum {
    NGX_HTTP_AG_TEXT_LANGUAGE = 0,
    NGX_HTTP_AG_TEXT_TITLE,
    NGX_HTTP_AG_TEXT_MESSAGE,
    NGX_HTTP_AG_TEXT_WORKING,
    NGX_HTTP_AG_TEXT_DONE,
    NGX_HTTP_AG_TEXT_WAITING,
    NGX_HTTP_AG_TEXT_NO_SCRIPT,
    NGX_HTTP_AG_TEXT_NO_COOKIES,
    NGX_HTTP_AG_TEXT_FAILED,
    NGX_HTTP_AG_TEXT_CONTINUE,
    NGX_HTTP_AG_TEXT_RETRY,
    NGX_HTTP_AG_TEXTS
} ngx_http_ag_text_t;

typedef enum {
    NGX_HTTP_AG_PASS_VALID = 0,
    NGX_HTTP_AG_PASS_WEAK, /* bought for less than the location asks */
    NGX_HTTP_AG_PASS_EXPIRED,
    NGX_HTTP_AG_PASS_INVALID,
    NGX_HTTP_AG_PASS_NONE
} ngx_http_ag_pass_state_t;

/* What came of a solution; then what a challenged request was given. */
typedef enum {
    NGX_HTTP_AG_SOLUTION_SOLVED = 0,
    NGX_HTTP_AG_SOLUTION_WAITED,
    NGX_HTTP_AG_SOLUTION_INVALID,
    NGX_HTTP_AG_SOLUTION_EXPIRED,
    NGX_HTTP_AG_SOLUTION_REUSED,
    NGX_HTTP_AG_SOLUTION_EARLY,
    NGX_HTTP_AG_CHALLENGE_PAGE,
    NGX_HTTP_AG_CHALLENGE_PROBLEM,
    NGX_HTTP_AG_CHALLENGE_NONE
} ngx_http_ag_challenge_state_t;

/* What a pass must have cost, and how long it lasts. */
typedef struct {
    ngx_uint_t work;
    time_t     ttl;
    ngx_uint_t wait; /* "noscript=wait" */
} ngx_http_ag_terms_t;

typedef struct {
    ngx_http_ag_terms_t terms;
    bool                has_terms;

    /* NGX_HTTP_AG_TEXTS of them, or NULL; each is NULL for the default. */
    ngx_http_complex_value_t **texts;
} ngx_http_ag_challenge_loc_conf_t;

typedef struct {
    bool redeems; /* the guard is on somewhere in it, and not as a dry run */
} ngx_http_ag_challenge_srv_conf_t;

typedef struct ngx_http_ag_template_s   ngx_http_ag_template_t;
typedef struct ngx_http_ag_redemption_s ngx_http_ag_redemption_t;

typedef struct {
    ag_ticket_keys_t        keys;
    ngx_http_ag_template_t *page; /* NULL if no rule challenges */
} ngx_http_ag_challenger_t;

struct ngx_http_ag_challenge_s {
    ngx_http_ag_challenge_state_t state;
    ngx_http_ag_pass_state_t      pass;
    ngx_http_ag_redemption_t     *redemption;
};

/* What sets one page apart from the next. */
typedef struct {
    const char        *code;
    ngx_http_ag_text_t status; /* until the script, if any, has its say */

    ag_str_t ticket; /* empty if there is nothing to solve */
    uint32_t work;

    /*
     * A link on, if the target is not empty; "waits" leads by way of a ticket.
     */
    ag_str_t target;
    ag_str_t waits;
    bool     refreshes;
} ngx_http_ag_page_t;


extern ngx_module_t ngx_http_ag_challenge_module;

/* This worker's; NULL if no rule challenges. */
extern const ngx_http_ag_challenger_t *ngx_http_ag_challenger;

extern ngx_http_ag_counter_t ngx_http_ag_challenges;
extern ngx_http_ag_counter_t ngx_http_ag_solutions;
extern ngx_http_ag_counter_t ngx_http_ag_passes;


static ngx_inline const ngx_http_ag_challenge_loc_conf_t *
ngx_http_ag_challenge_conf(ngx_http_request_t *r)
{
    return ngx_http_get_module_loc_conf(r, ngx_http_ag_challenge_module);
}


/* What a ticket is bound to.  Like a cookie, it takes no heed of the port. */
static ngx_inline ag_str_t
ngx_http_ag_challenge_host(const ngx_http_request_t *r)
{
    return ngx_http_ag_str(r->headers_in.server);
}


/* Finds or makes it.  NULL when there is no memory. */
static ngx_inline ngx_http_ag_challenge_t *
ngx_http_ag_challenge_get(ngx_http_ag_request_t *rq)
{
    if (rq->challenge == NULL) {
        rq->challenge = ngx_palloc(rq->r->pool, sizeof(*rq->challenge));

        if (rq->challenge) {
            *rq->challenge =
                (ngx_http_ag_challenge_t){ NGX_HTTP_AG_CHALLENGE_NONE,
                                           NGX_HTTP_AG_PASS_NONE, NULL };
        }
    }

    return rq->challenge;
}


/* pass.c */

/* The state of the request's best pass; and its id, if that is valid. */
ngx_http_ag_pass_state_t ngx_http_ag_pass_find(ngx_http_request_t        *r,
                                               const ngx_http_ag_terms_t *terms,
                                               ag_str_t                  *id);

ngx_int_t ngx_http_ag_pass_grant(ngx_http_request_t *r,
                                 const ag_ticket_t  *pass);

/* page.c */

char *ngx_http_ag_challenge_text(ngx_conf_t *cf, ngx_command_t *cmd,
                                 void *conf);

/* NULL when there is no memory. */
ngx_http_ag_template_t *ngx_http_ag_challenge_template(ngx_conf_t *cf);

/* Ends a step with the page. */
ngx_int_t ngx_http_ag_challenge_show(ngx_http_ag_request_t    *rq,
                                     const ngx_http_ag_page_t *page);

#endif /* NGX_HTTP_AG_CHALLENGE_MODULE_H */
