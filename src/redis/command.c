#include "redis/command.h"

#include <ngx_sha1.h>


#define NGX_AG_REDIS_MAX_WORDS 1024


static ngx_ag_redis_command_t *
ngx_ag_redis_command_format(const ag_str_t *head, size_t nhead,
                            const ag_str_t *tail, size_t ntail)
{
    char                   *text;
    size_t                  i, lengths[NGX_AG_REDIS_MAX_WORDS];
    long long               len;
    const char             *words[NGX_AG_REDIS_MAX_WORDS];
    const ag_str_t         *word;
    ngx_ag_redis_command_t *command;

    if (nhead + ntail > NGX_AG_REDIS_MAX_WORDS) {
        return NULL;
    }

    for (i = 0; i < nhead + ntail; i++) {
        word = (i < nhead) ? &head[i] : &tail[i - nhead];
        words[i] = word->len ? (const char *) word->data : "";
        lengths[i] = word->len;
    }

    command = ngx_calloc(sizeof(ngx_ag_redis_command_t), ngx_cycle->log);
    if (command == NULL) {
        return NULL;
    }

    len = redisFormatCommandArgv(&text, (int) i, words, lengths);
    if (len < 0) {
        ngx_free(command);
        return NULL;
    }

    command->chain.buf = &command->buf;
    command->buf.start = (u_char *) text;
    command->buf.last = (u_char *) text + len;
    command->buf.memory = 1;
    command->background = true;

    return command;
}


ngx_ag_redis_command_t *
ngx_ag_redis_command_create(const ag_str_t *words, size_t count)
{
    return ngx_ag_redis_command_format(words, count, NULL, 0);
}


ngx_ag_redis_command_t *
ngx_ag_redis_command_create_survey(void)
{
    ngx_ag_redis_command_t *command;

    /* Managed services block CONFIG, and Redis 6 takes one section at most. */
    command = ngx_ag_redis_command_create(&ag_literal("INFO"), 1);

    if (command) {
        command->survey = true;
    }

    return command;
}


static void
ngx_ag_redis_script_name(ngx_ag_redis_script_t *script)
{
    u_char     digest[NGX_AG_REDIS_SHA_LEN / 2];
    ngx_sha1_t sha1;

    ngx_sha1_init(&sha1);
    ngx_sha1_update(&sha1, script->source.data, script->source.len);
    ngx_sha1_final(digest, &sha1);

    ngx_hex_dump(script->sha, digest, sizeof(digest));
}


ngx_ag_redis_command_t *
ngx_ag_redis_command_from_call(const ngx_ag_redis_call_t *call)
{
    u_char                  nkeys[NGX_SIZE_T_LEN];
    ag_str_t                head[3];
    ngx_ag_redis_command_t *command;

    if (call->script->sha[0] == '\0') {
        ngx_ag_redis_script_name(call->script);
    }

    head[0] =
        call->script->plain ? call->script->source : ag_literal("EVALSHA");
    head[1] = ag_str(call->script->sha, NGX_AG_REDIS_SHA_LEN);
    head[2] = ag_str(nkeys, ngx_sprintf(nkeys, "%uz", call->nkeys) - nkeys);

    command = ngx_ag_redis_command_format(
        head, call->script->plain ? 1 : ag_countof(head), call->words,
        call->nwords);
    if (command == NULL) {
        return NULL;
    }

    command->script = call->script;
    command->handler = call->handler;
    command->data = call->data;
    command->background = call->background;
    command->confirm = call->confirm;

    return command;
}


void
ngx_ag_redis_command_finish(ngx_ag_redis_command_t *command,
                            const redisReply       *reply)
{
    if (command->handler) {
        command->handler(command->data, reply);
    }

    ngx_ag_redis_command_free(command);
}


void
ngx_ag_redis_command_free(ngx_ag_redis_command_t *command)
{
    redisFreeCommand((char *) command->buf.start);
    ngx_free(command);
}
