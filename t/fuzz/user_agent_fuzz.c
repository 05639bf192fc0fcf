/* A user agent, and then a line for each token of the catalog. */

#include "fuzz.h"

#include "core/ascii.h"
#include "core/user_agent.h"


#define MAX_TOKENS 8


void
fuzz_one(ag_str_t input)
{
    size_t                 count = 0;
    ag_str_t               text, token;
    ag_error_t             error;
    ag_user_agent_t        found;
    ag_user_agent_token_t  tokens[MAX_TOKENS];
    ag_user_agent_index_t *index;

    text = fuzz_line(&input);

    while (input.len && count < MAX_TOKENS) {
        token = fuzz_line(&input);

        if (ag_user_agent_token_check(token, &error)) {
            tokens[count] = (ag_user_agent_token_t){
                .text = token,
                .bot = &tokens[count],
                .weak = count % 3 == 1,
                .app = count % 3 == 2,
            };
            count++;
        }
    }

    index = ag_user_agent_index_create(&unit_pool, tokens, count);
    assert(index);

    found = ag_user_agent_read(index, text);
    assert(found.automated || found.bot == NULL);

    while (count--) {
        token = tokens[count].text;
        assert(ag_user_agent_read(index, token).bot
               || !ag_ascii_is_word(token, ""));
    }
}
