/* Files of lines: a security.txt, and the admin tokens. */

#include "fuzz.h"

#include "cli/report/text.h"
#include "core/admin_tokens.h"
#include "core/ascii.h"
#include "core/security_txt.h"


static void
check_security_txt(ag_str_t text, ag_str_t url)
{
    ag_error_t        error = { 0 };
    ag_security_txt_t txt;

    if (!ag_security_txt_parse(text, url, &txt, &error)) {
        assert(fuzz_is_cause(&error));
        return;
    }

    assert(txt.contact.len && fuzz_is_within(txt.contact, text));
    assert(fuzz_is_within(txt.mailto, text));

    /* A report prints them. */
    assert(ag_ascii_all(txt.contact, AG_ASCII_PRINTABLE));
    assert(ag_ascii_all(txt.mailto, AG_ASCII_PRINTABLE));

    (void) ag_str_cut(&txt.mailto, ':');
    (void) ag_report_is_mailbox(unit_copy(txt.mailto));
}


static void
check_admin_tokens(ag_str_t text)
{
    ag_error_t              error = { 0 };
    const ag_admin_token_t *token;

    token = ag_admin_tokens_parse(&unit_pool, text, &error);
    assert(token || fuzz_is_cause(&error));
    assert(token == NULL || ag_admin_tokens_find(token, text).len == 0);

    for (/* void */; token; token = token->next) {
        assert(fuzz_is_within(token->name, text));
        assert(ag_admin_name_is_valid(token->name));
    }
}


void
fuzz_one(ag_str_t input)
{
    check_security_txt(input, ag_literal(""));
    check_security_txt(input,
                       ag_literal("https://a.example" AG_SECURITY_TXT_PATH));
    check_admin_tokens(input);
}
