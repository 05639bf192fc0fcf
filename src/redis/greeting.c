#include "redis/greeting.h"


const ag_str_t ngx_ag_redis_probe[3] = { ag_string("EVAL"),
                                         ag_string("return 'PONG'"),
                                         ag_string("0") };


static ngx_ag_redis_command_t *
ngx_ag_redis_greeting_auth(ag_str_t user, ag_str_t password)
{
    const ag_str_t words[] = { ag_string("AUTH"), user.len ? user : password,
                               password };

    return ngx_ag_redis_command_create(words, user.len ? 3 : 2);
}


size_t
ngx_ag_redis_greeting_create(const ngx_ag_redis_conf_t *conf,
                             const ag_redis_url_t *url, bool sentinel,
                             bool careful, ngx_ag_redis_command_t **commands)
{
    size_t                i, count;
    ag_str_t              password;
    const ag_redis_url_t *first = conf->urls.elts;

    const ag_str_t select[] = { ag_string("SELECT"), first->database };

    static const ag_str_t ping[] = { ag_string("PING") };

    if (url == NULL || (url->password.len == 0 && url->user.len == 0)) {
        url = first;
    }

    password = (conf->password.len && !(sentinel && url->password.len))
                   ? conf->password
                   : url->password;
    count = 0;

    if (password.len || url->user.len) {
        commands[count++] = ngx_ag_redis_greeting_auth(url->user, password);
    }

    if (first->database.len && !sentinel) {
        commands[count++] =
            ngx_ag_redis_command_create(select, ag_countof(select));
    }

    if (careful && !sentinel) {
        commands[count++] = ngx_ag_redis_command_create_survey();
    }

    commands[count++] =
        sentinel ? ngx_ag_redis_command_create(ping, ag_countof(ping))
                 : ngx_ag_redis_command_create(ngx_ag_redis_probe,
                                               ag_countof(ngx_ag_redis_probe));

    i = 0;

    while (i < count && commands[i]) {
        i++;
    }

    if (i == count) {
        return count;
    }

    for (i = 0; i < count; i++) {
        if (commands[i]) {
            ngx_ag_redis_command_free(commands[i]);
        }
    }

    return 0;
}


bool
ngx_ag_redis_greeting_is_answered(const redisReply *reply)
{
    return ag_str_equal(ngx_ag_redis_text(reply), ag_literal("PONG"));
}
