/* A Content-Type, and then a body: its fingerprints, and its gzip. */

#include "fuzz.h"

#include "core/fingerprint.h"
#include "core/gunzip.h"

#include <jansson.h>


#define MAX_PLAIN 4096


static ag_fingerprint_t
fingerprint(ag_str_t type, ag_str_t body, bool json)
{
    const ag_secret_t key = { "a key of thirty-two bytes or so" };
    ag_fingerprint_t  print;

    assert(ag_fingerprint_body(&key, type, body, json, &print));

    return print;
}


/* A document that is spelt another way means the same. */
static void
check_meaning(ag_str_t body)
{
    char            *text;
    json_t          *json;
    const ag_str_t   type = ag_string("application/json");
    ag_fingerprint_t one, other;

    one = fingerprint(type, body, true);

    json = json_loadb((const char *) body.data, body.len,
                      JSON_REJECT_DUPLICATES, NULL);
    text = json_dumps(json, JSON_SORT_KEYS | JSON_ENSURE_ASCII);
    json_decref(json);

    if (text) {
        other = fingerprint(type, ag_cstr(text), true);
        assert(memcmp(&one, &other, sizeof(one)) == 0);
        free(text);
    }
}


void
fuzz_one(ag_str_t input)
{
    ag_str_t plain, type = fuzz_line(&input);

    (void) fingerprint(type, input, false);
    (void) fingerprint(type, input, true);

    check_meaning(input);

    if (ag_gunzip(&unit_pool, input, MAX_PLAIN, &plain)) {
        assert(unit_copy(plain).len <= MAX_PLAIN);
    }
}
