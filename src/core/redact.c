#include "core/redact.h"
#include "core/ascii.h"
#include "core/json_text.h"

#include <sodium.h>


#define AG_REDACT_MAX_NAME  64
#define AG_REDACT_LONG_WORD 20


/* A word of a name that ends so: "token", "accesstoken", "PHPSESSID". */
static const ag_str_t ag_redact_endings[] = {
    ag_string("token"),       ag_string("secret"),
    ag_string("key"),         ag_string("password"),
    ag_string("passwd"),      ag_string("pwd"),
    ag_string("passphrase"),  ag_string("passcode"),
    ag_string("session"),     ag_string("sessionid"),
    ag_string("sessid"),      ag_string("signature"),
    ag_string("credential"),  ag_string("authorization"),
    ag_string("auth"),        ag_string("cookie"),
    ag_string("ticket"),      ag_string("assertion"),
    ag_string("verifier"),    ag_string("nonce"),
    ag_string("jwt"),         ag_string("otp"),
    ag_string("hmac"),        ag_string("csrf"),
    ag_string("xsrf"),        ag_string("bearer"),
    ag_string("cardnumber"),  ag_string("samlresponse"),
    ag_string("samlrequest"), ag_string("samlart"),
    ag_string("authcode"),    ag_string("accesscode"),
    ag_string("creditcard"),  ag_string("tokenid"),
    ag_string("pswd"),        ag_string("passwordconfirm"),
    ag_string("ccnum"),       ag_string("cardnum"),
    ag_string("cardno"),
};

/* A whole word of a name. */
static const ag_str_t ag_redact_words[] = {
    ag_string("code"),    ag_string("state"), ag_string("pass"),
    ag_string("pw"),      ag_string("pin"),   ag_string("sid"),
    ag_string("sess"),    ag_string("sig"),   ag_string("hash"),
    ag_string("card"),    ag_string("cc"),    ag_string("pan"),
    ag_string("cvv"),     ag_string("cvc"),   ag_string("iban"),
    ag_string("ssn"),     ag_string("saml"),  ag_string("newpass"),
    ag_string("oldpass"),
};


ag_redactor_t
ag_redactor_create(const ag_secret_t *secret)
{
    ag_secret_t key = ag_secret_derive(secret, ag_literal("log fingerprints"));
    ag_redactor_t redactor = { 0 };

    memcpy(&redactor.key, key.bytes, sizeof(redactor.key));

    return redactor;
}


ag_str_t
ag_redact_print(const ag_redactor_t *redactor, ag_str_t value,
                ag_redact_print_t *print)
{
    ag_table_key_t hash;

    if (value.len == 0) {
        return value;
    }

    hash = ag_table_key_extend(redactor->key, &value, 1);

    memcpy(print->text, "fp:", sizeof("fp:"));
    sodium_bin2hex((char *) print->text + 3, sizeof(print->text) - 3,
                   (const uint8_t *) &hash, (AG_REDACT_PRINT_LEN - 3) / 2);

    return ag_str(print->text, AG_REDACT_PRINT_LEN);
}


static bool
ag_redact_word_is_secret(const ag_redactor_t *redactor, ag_str_t word)
{
    size_t          i, len;
    uint8_t         last;
    const ag_str_t *ending;

    /* In the singular. */
    len = word.len - (word.len > 1 && ag_lower(word.data[word.len - 1]) == 's');
    last = ag_lower(word.data[len - 1]);

    for (i = 0; len >= 3 && i < ag_countof(ag_redact_endings); i++) {
        ending = &ag_redact_endings[i];

        if (ending->data[ending->len - 1] == last && len >= ending->len
            && ag_str_case_equal(
                ag_str(word.data + len - ending->len, ending->len), *ending))
        {
            return true;
        }
    }

    return ag_str_case_among(word, ag_redact_words, ag_countof(ag_redact_words))
           || ag_str_case_among(word, redactor->names, redactor->nnames);
}


bool
ag_redact_is_secret(const ag_redactor_t *redactor, ag_str_t name)
{
    bool   letter, hump;
    size_t i, start;

    if (ag_str_case_among(name, redactor->names, redactor->nnames)) {
        return true;
    }

    for (i = 0, start = 0; i <= name.len; i++) {
        letter = i < name.len && ag_ascii_is(name.data[i], AG_ASCII_LETTER);
        hump = letter && i > start && name.data[i] <= 'Z'
               && name.data[i - 1] >= 'a';

        if (!letter || hump) {
            if (i > start
                && ag_redact_word_is_secret(
                    redactor, ag_str(name.data + start, i - start)))
            {
                return true;
            }

            start = i + !letter;
        }
    }

    return false;
}


/*
 * Whether the text has "name=" or "name": for a secret's name, or a URL's
 * "user:password@", however often it has been encoded: "next=%2F%3Ftoken%3Dabc"
 * holds one.
 */
static bool
ag_redact_holds_secret(const ag_redactor_t *redactor, ag_str_t text)
{
    int     decoded;
    size_t  i, len;
    bool    colon;
    uint8_t c, name[AG_REDACT_MAX_NAME];

    for (i = 0, len = 0, colon = false; i < text.len; i++) {
        c = text.data[i];

        if (ag_ascii_is(c, AG_ASCII_LETTER | AG_ASCII_DIGIT)
            && len < sizeof(name)) {
            name[len++] = c;
            continue;
        }

        while (c == '%' && text.len - i > 2
               && (decoded = ag_ascii_unhex(text.data + i + 1)) >= 0)
        {
            c = (uint8_t) decoded;
            i += 2;
        }

        if ((c == '@' && colon)
            || ((c == '=' || c == ':') && len
                && ag_redact_is_secret(redactor, ag_str(name, len))))
        {
            return true;
        }

        colon = (colon || c == ':') && c != '/';

        if (c == '=' || c == ':' || c == '&' || c == '?' || c == ';' || c == '#'
            || c == '/' || c == ',' || c == '{')
        {
            len = 0;

        } else if (c != '"') {
            /* The end of a name says the most. */
            if (len == sizeof(name)) {
                len /= 2;
                memcpy(name, name + len, len);
            }

            name[len++] = c;
        }
    }

    return false;
}


static bool
ag_redact_has(ag_str_t text, ag_str_t session)
{
    return session.len >= AG_REDACT_MIN_KNOWN && ag_str_contains(text, session);
}


bool
ag_redact_is_sensitive(const ag_redactor_t *redactor, ag_str_t text,
                       ag_str_t session)
{
    return ag_redact_holds_secret(redactor, text)
           || ag_redact_has(text, session)
           || (text.len >= AG_REDACT_LONG_WORD
               && ag_str_contains(text, ag_literal("eyJ")));
}


/* 14 to 19 digits that pass Luhn's check, and begin as no timestamp does. */
static bool
ag_redact_is_card(ag_str_t text)
{
    size_t   i, digits;
    unsigned digit, sum;

    if (text.len == 0 || text.data[0] < '2' || text.data[0] > '6') {
        return false;
    }

    for (i = text.len, digits = 0, sum = 0; i--; /* void */) {
        if (i >= 2 && memcmp(text.data + i - 2, "%20", 3) == 0) {
            i -= 2;

        } else if (ag_ascii_is(text.data[i], AG_ASCII_DIGIT)) {
            digit = (unsigned) (text.data[i] - '0') << (digits++ % 2);
            sum += digit / 10 + digit % 10;

        } else if (text.data[i] != '+' && text.data[i] != '-') {
            return false;
        }
    }

    return digits >= 14 && digits <= 19 && sum % 10 == 0;
}


/* One argument, or one segment or parameter of a path. */
static void
ag_redact_item(const ag_redactor_t *redactor, ag_buffer_t *out, ag_str_t item,
               bool query, ag_str_t session)
{
    bool              named;
    ag_str_t          name, value;
    ag_redact_print_t print;

    value = item;
    name = ag_str_cut(&value, '=');

    /* Padding at the end of a bare token makes no name of it. */
    named = name.len < item.len && name.len <= AG_REDACT_MAX_NAME
            && !(name.len >= AG_REDACT_LONG_WORD
                 && (value.len == 0 || value.data[0] == '='));

    if (!(query && !named && item.len >= AG_REDACT_LONG_WORD)
        && !(query && ag_redact_is_card(named ? value : item))
        && !ag_redact_is_sensitive(redactor, item, session))
    {
        ag_json_escape(out, item);
        return;
    }

    /* The secret may begin before the "=". */
    if (named && !ag_redact_is_sensitive(redactor, name, session)
        && ag_redact_has(item, session) == ag_redact_has(value, session))
    {
        ag_json_escape(out, ag_str(item.data, name.len + 1));

    } else {
        value = item;
    }

    ag_json_escape(out, ag_redact_print(redactor, value, &print));
}


void
ag_redact_url_part(const ag_redactor_t *redactor, ag_buffer_t *out,
                   ag_str_t text, bool query, ag_str_t session)
{
    size_t  i, start;
    uint8_t c;

    for (i = 0, start = 0; i < text.len; i++) {
        c = text.data[i];

        if (query ? c == '&' : (c == '/' || c == ';')) {
            ag_redact_item(redactor, out, ag_str(text.data + start, i - start),
                           query, session);
            ag_buffer_add_byte(out, c);
            start = i + 1;
        }
    }

    ag_redact_item(redactor, out, ag_str_skip(text, start), query, session);
}


void
ag_redact_text(const ag_redactor_t *redactor, ag_buffer_t *out, ag_str_t text,
               ag_str_t session)
{
    ag_str_t query = text, path = ag_str_cut(&query, '?');

    /* In a form or in JSON, a "/" may well be part of a password. */
    if (!ag_str_starts(text, ag_literal("/"))
        && !ag_str_starts(text, ag_literal("http://"))
        && !ag_str_starts(text, ag_literal("https://")))
    {
        ag_redact_item(redactor, out, text, false, session);
        return;
    }

    ag_redact_url_part(redactor, out, path, false, session);

    if (path.len < text.len) {
        ag_buffer_add_byte(out, '?');
        ag_redact_url_part(redactor, out, query, true, session);
    }
}
