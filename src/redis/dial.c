#include "redis/dial.h"
#include "core/address.h"

#include <ngx_event_connect.h>


/* It outlives a dial that gives up, since a thread cannot be called back. */
struct ngx_ag_redis_lookup_s {
    ngx_thread_task_t    task;
    ngx_queue_t          link;
    ngx_ag_redis_dial_t *dial;
    struct addrinfo     *addresses;
    int                  error;
    char                 host[];
};

#define NGX_AG_REDIS_MAX_LOOKUPS 8
#define NGX_AG_REDIS_POOL_SIZE   512

static ngx_uint_t  ngx_ag_redis_lookups;
static ngx_queue_t ngx_ag_redis_lookup_queue = { &ngx_ag_redis_lookup_queue,
                                                 &ngx_ag_redis_lookup_queue };


static bool
ngx_ag_redis_is_address(const char *host)
{
    ag_address_t address;

    return ag_address_parse(ag_cstr(host), &address);
}


/* "localhost" has two addresses, and Redis often listens on one. */
static void
ngx_ag_redis_dial_refused(ngx_ag_redis_dial_t *dial, ngx_err_t err)
{
    bool more = dial->more_addresses;

    ngx_ag_redis_dial_close(dial);

    if (more) {
        ngx_ag_redis_dial_start(dial);

    } else {
        dial->done(dial, err ? strerror(err) : "cannot connect");
    }
}


#if (NGX_SSL)

static void
ngx_ag_redis_dial_handshaken(ngx_connection_t *c)
{
    long                 rc;
    ngx_ag_redis_dial_t *dial = c->data;

    if (!c->ssl->handshaked) {
        dial->done(dial, "the TLS handshake failed");
        return;
    }

    rc = SSL_get_verify_result(c->ssl->connection);

    if (rc != X509_V_OK) {
        dial->done(dial, X509_verify_cert_error_string(rc));

    } else {
        dial->done(dial, SSL_get0_peer_certificate(c->ssl->connection)
                             ? NULL
                             : "it has no certificate");
    }
}


static void
ngx_ag_redis_dial_tls(ngx_ag_redis_dial_t *dial)
{
    const char           *name = dial->host;
    ngx_connection_t     *c = dial->connection;
    const ag_redis_url_t *url = dial->conf->urls.elts;

    /*
     * Sentinel and Cluster give addresses; certificates have the service's
     * name.
     */
    if (ngx_ag_redis_is_address(name) && !ngx_ag_redis_is_address(url->host)) {
        name = url->host;
    }

    c->pool = ngx_create_pool(NGX_AG_REDIS_POOL_SIZE, c->log);

    if (c->pool == NULL
        || ngx_ssl_create_connection((ngx_ssl_t *) &dial->conf->ssl, c,
                                     NGX_SSL_BUFFER | NGX_SSL_CLIENT)
               != NGX_OK
        || !SSL_set1_host(c->ssl->connection, name)
        || (!ngx_ag_redis_is_address(name)
            && !SSL_set_tlsext_host_name(c->ssl->connection, name)))
    {
        dial->done(dial, "cannot begin TLS");
        return;
    }

    c->ssl->handler = ngx_ag_redis_dial_handshaken;

    if (ngx_ssl_handshake(c) != NGX_AGAIN) {
        ngx_ag_redis_dial_handshaken(c);
    }
}

#endif


static void
ngx_ag_redis_dial_connected(ngx_event_t *ev)
{
    int                  err = 0;
    socklen_t            len = sizeof(err);
    ngx_connection_t    *c = ev->data;
    ngx_ag_redis_dial_t *dial = c->data;

    if (c->close || getsockopt(c->fd, SOL_SOCKET, SO_ERROR, &err, &len) != 0
        || err != 0 || ngx_tcp_nodelay(c) != NGX_OK)
    {
        ngx_ag_redis_dial_refused(dial, err);
        return;
    }

    dial->more_addresses = false;

#if (NGX_SSL)
    if (dial->conf->ssl.ctx) {
        ngx_ag_redis_dial_tls(dial);
        return;
    }
#endif

    dial->done(dial, NULL);
}


static void
ngx_ag_redis_dial_connect(ngx_ag_redis_dial_t *dial, struct sockaddr *sockaddr,
                          socklen_t socklen)
{
    ngx_int_t         rc;
    ngx_str_t         name = ngx_string("redis");
    ngx_connection_t *c;

    ngx_peer_connection_t peer = { .sockaddr = sockaddr,
                                   .socklen = socklen,
                                   .name = &name,
                                   .get = ngx_event_get_peer,
                                   .log = &dial->log,
                                   .log_error = NGX_ERROR_ERR };

    if (dial->port) {
        ngx_inet_set_port(sockaddr, dial->port);
    }

    rc = ngx_event_connect_peer(&peer);

    if (rc != NGX_OK && rc != NGX_AGAIN) {
        ngx_ag_redis_dial_refused(dial, ngx_socket_errno);
        return;
    }

    c = peer.connection;
    dial->connection = c;

    c->data = dial;
    c->sendfile = 0;
    c->read->handler = ngx_ag_redis_dial_connected;
    c->write->handler = ngx_ag_redis_dial_connected;

    if (rc == NGX_OK) {
        ngx_ag_redis_dial_connected(c->write);
    }
}


static void
ngx_ag_redis_lookup_run(void *data, ngx_log_t *log)
{
    ngx_ag_redis_lookup_t *lookup = data;

    const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };

    lookup->error = getaddrinfo(lookup->host, NULL, &hints, &lookup->addresses);
}


static void
ngx_ag_redis_lookup_use(ngx_ag_redis_dial_t   *dial,
                        ngx_ag_redis_lookup_t *lookup)
{
    ngx_uint_t       i;
    struct addrinfo *ai;

    dial->lookup = NULL;

    if (lookup->error) {
        dial->done(dial, gai_strerror(lookup->error));
        return;
    }

    ai = lookup->addresses;

    for (i = 0; i < dial->address && ai->ai_next; i++) {
        ai = ai->ai_next;
    }

    dial->address = i;
    dial->more_addresses = (ai->ai_next != NULL);

    ngx_ag_redis_dial_connect(dial, ai->ai_addr, ai->ai_addrlen);
}


static void
ngx_ag_redis_lookup_done(ngx_event_t *ev)
{
    ngx_ag_redis_lookup_t *lookup = ev->data;

    ngx_ag_redis_lookups--;
    ngx_queue_remove(&lookup->link);

    if (lookup->dial) {
        ngx_ag_redis_lookup_use(lookup->dial, lookup);
    }

    if (lookup->error == 0) {
        freeaddrinfo(lookup->addresses);
    }

    ngx_free(lookup);
}


void
ngx_ag_redis_finish_lookups(void)
{
    ngx_queue_t           *q, *next;
    ngx_ag_redis_lookup_t *lookup;

    for (q = ngx_queue_head(&ngx_ag_redis_lookup_queue);
         q != ngx_queue_sentinel(&ngx_ag_redis_lookup_queue); q = next)
    {
        next = ngx_queue_next(q);
        lookup = ngx_queue_data(q, ngx_ag_redis_lookup_t, link);

        ngx_ag_redis_lookup_done(&lookup->task.event);
    }
}


static void
ngx_ag_redis_lookup_start(ngx_ag_redis_dial_t *dial)
{
    size_t                 size = ngx_strlen(dial->host) + 1;
    ngx_ag_redis_lookup_t *lookup;

    lookup = (ngx_ag_redis_lookups < NGX_AG_REDIS_MAX_LOOKUPS)
                 ? ngx_calloc(sizeof(ngx_ag_redis_lookup_t) + size, &dial->log)
                 : NULL;

    if (lookup) {
        ngx_memcpy(lookup->host, dial->host, size);

        lookup->dial = dial;
        lookup->task.ctx = lookup;
        lookup->task.handler = ngx_ag_redis_lookup_run;
        lookup->task.event.data = lookup;
        lookup->task.event.handler = ngx_ag_redis_lookup_done;

        if (dial->conf->post(&lookup->task) == NGX_OK) {
            ngx_ag_redis_lookups++;
            ngx_queue_insert_tail(&ngx_ag_redis_lookup_queue, &lookup->link);
            dial->lookup = lookup;

            return;
        }
    }

    ngx_free(lookup);
    dial->done(dial, "too many name lookups are under way");
}


static void
ngx_ag_redis_dial_begin(ngx_event_t *ev)
{
    ngx_sockaddr_t       sa;
    ngx_ag_redis_dial_t *dial = ev->data;

    ngx_memzero(&sa, sizeof(sa));

    if (dial->port == 0) {
        sa.sockaddr_un.sun_family = AF_UNIX;
        ngx_cpystrn((u_char *) sa.sockaddr_un.sun_path, (u_char *) dial->host,
                    sizeof(sa.sockaddr_un.sun_path));
        ngx_ag_redis_dial_connect(dial, &sa.sockaddr, sizeof(sa.sockaddr_un));

    } else if (inet_pton(AF_INET, dial->host, &sa.sockaddr_in.sin_addr)) {
        sa.sockaddr_in.sin_family = AF_INET;
        ngx_ag_redis_dial_connect(dial, &sa.sockaddr, sizeof(sa.sockaddr_in));

    } else if (inet_pton(AF_INET6, dial->host, &sa.sockaddr_in6.sin6_addr)) {
        sa.sockaddr_in6.sin6_family = AF_INET6;
        ngx_ag_redis_dial_connect(dial, &sa.sockaddr, sizeof(sa.sockaddr_in6));

    } else {
        ngx_ag_redis_lookup_start(dial);
    }
}


void
ngx_ag_redis_dial_start(ngx_ag_redis_dial_t *dial)
{
    /* nginx would log every attempt; the caller logs each outage once. */
    dial->log = *ngx_cycle->log;
    dial->log.log_level = NGX_LOG_ALERT;

    dial->begin.handler = ngx_ag_redis_dial_begin;
    dial->begin.data = dial;
    dial->begin.log = &dial->log;
    dial->begin.cancelable = 1;

    /* A posted event would wait for the first turn of a new worker's loop. */
    ngx_add_timer(&dial->begin, 0);
}


void
ngx_ag_redis_dial_close(ngx_ag_redis_dial_t *dial)
{
    ngx_pool_t       *pool;
    ngx_connection_t *c = dial->connection;

    if (dial->begin.timer_set) {
        ngx_del_timer(&dial->begin);
    }

    if (dial->lookup) {
        dial->lookup->dial = NULL;
        dial->lookup = NULL;
    }

    /* The next attempt goes to the name's next address. */
    dial->address = dial->more_addresses ? dial->address + 1 : 0;
    dial->more_addresses = false;

    if (c == NULL) {
        return;
    }

#if (NGX_SSL)
    if (c->ssl) {
        c->ssl->no_wait_shutdown = 1;
        c->ssl->no_send_shutdown = 1;
        (void) ngx_ssl_shutdown(c);
    }
#endif

    pool = c->pool;
    ngx_close_connection(c);
    dial->connection = NULL;

    if (pool) {
        ngx_destroy_pool(pool);
    }
}
