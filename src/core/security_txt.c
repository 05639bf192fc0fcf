#include "core/security_txt.h"

#include "core/ascii.h"
#include "core/timestamp.h"

#include <jansson.h>


/* The parts of an OpenPGP cleartext message (RFC 4880, section 7). */
typedef enum {
    AG_PGP_NOT_YET = 0, /* only blank lines so far */
    AG_PGP_UNSIGNED,
    AG_PGP_HEADERS,
    AG_PGP_TEXT,
    AG_PGP_SIGNATURE,
    AG_PGP_ENDED
} ag_pgp_part_t;

typedef struct {
    ag_security_txt_t *txt;
    ag_str_t           url;
    ag_pgp_part_t      part;
    bool               has_expires;
    bool               has_languages;
    bool               has_canonical;
    bool               lists_url;
} ag_security_reader_t;


static const ag_str_t ag_security_uri_fields[] = {
    ag_string("Acknowledgments"), ag_string("Canonical"),
    ag_string("Contact"),         ag_string("CSAF"),
    ag_string("Encryption"),      ag_string("Hiring"),
    ag_string("Policy"),
};


/* The functions that give a text give the cure, or NULL when all is well. */

static bool
ag_security_has_scheme(ag_str_t uri, const char *scheme)
{
    return ag_str_case_equal(ag_str_cut(&uri, ':'), ag_cstr(scheme));
}


static const char *
ag_security_check_uri(ag_str_t uri)
{
    size_t   i;
    ag_str_t rest = uri, scheme = ag_str_cut(&rest, ':');

    if (scheme.len == uri.len || !ag_ascii_is_word(scheme, "+-.")
        || !ag_ascii_is(scheme.data[0], AG_ASCII_LETTER))
    {
        return "the value is no URI; begin it with mailto:, https:// or tel:";
    }

    if (!ag_ascii_is_word(rest, "-._~:/?#[]@!$&'()*+,;=%")) {
        return "write one whole URI and nothing after it, with spaces, quotes "
               "and other letters than ASCII's percent-encoded";
    }

    for (i = 0; i < rest.len; i++) {
        if (rest.data[i] == '%'
            && (rest.len - i < 3 || ag_ascii_unhex(&rest.data[i + 1]) < 0))
        {
            return "write a percent sign in a URI as %25";
        }
    }

    if (ag_security_has_scheme(uri, "mailto")
        && !ag_str_contains(rest, ag_literal("@")))
    {
        return "write an address after mailto:, such as security@example.com";
    }

    if (ag_security_has_scheme(uri, "http")
        || (ag_security_has_scheme(uri, "https")
            && (!ag_str_starts(rest, ag_literal("//")) || rest.len == 2
                || rest.data[2] == '/')))
    {
        return "a web address must begin with https:// and a host";
    }

    return NULL;
}


static const char *
ag_security_read_uri(ag_security_reader_t *reader, ag_str_t name, ag_str_t uri)
{
    ag_security_txt_t *txt = reader->txt;

    if (ag_str_case_equal(name, ag_literal("Canonical"))) {
        reader->has_canonical = true;
        reader->lists_url |= ag_str_case_equal(uri, reader->url);

    } else if (ag_str_case_equal(name, ag_literal("Contact"))) {
        if (txt->contact.len == 0) {
            txt->contact = uri;
        }

        if (txt->mailto.len == 0 && ag_security_has_scheme(uri, "mailto")) {
            txt->mailto = uri;
        }
    }

    return ag_security_check_uri(uri);
}


static const char *
ag_security_read_expires(ag_security_reader_t *reader, ag_str_t value)
{
    if (reader->has_expires) {
        return "Expires is there twice; remove one";
    }

    reader->has_expires = true;

    return ag_timestamp_parse(value, &reader->txt->expires)
               ? NULL
               : "write Expires as a real date with its time and zone, such "
                 "as 2030-12-31T23:00:00Z";
}


static bool
ag_security_is_language(ag_str_t tag)
{
    ag_str_t subtag;

    if (!ag_ascii_is_word(tag, "-") || tag.data[tag.len - 1] == '-'
        || !ag_ascii_is(tag.data[0], AG_ASCII_LETTER))
    {
        return false;
    }

    do {
        subtag = ag_str_cut(&tag, '-');
    } while (tag.len && subtag.len >= 1 && subtag.len <= 8);

    return subtag.len >= 1 && subtag.len <= 8;
}


static const char *
ag_security_read_languages(ag_security_reader_t *reader, ag_str_t value)
{
    bool good = (value.data[value.len - 1] != ',');

    if (reader->has_languages) {
        return "Preferred-Languages is there twice; list them on one line";
    }

    reader->has_languages = true;

    while (good && value.len) {
        good = ag_security_is_language(ag_ascii_trim(ag_str_cut(&value, ',')));
    }

    return good ? NULL
                : "write language tags with commas between, such as en, pt-BR";
}


static const char *
ag_security_read_field(ag_security_reader_t *reader, ag_str_t line)
{
    ag_str_t name, value;

    line = ag_ascii_trim(line);

    if (line.len == 0 || line.data[0] == '#') {
        return NULL;
    }

    value = line;
    name = ag_str_cut(&value, ':');
    value = ag_ascii_trim(value);

    if (name.len == 0 || name.len == line.len
        || !ag_ascii_all(name, AG_ASCII_PRINTABLE)
        || ag_str_contains(name, ag_literal(" ")))
    {
        return "write \"Name: value\" on one line, or begin a comment with #";
    }

    if (value.len == 0) {
        return "the field has no value; give it one, or remove the line";
    }

    if (ag_str_case_equal(name, ag_literal("Expires"))) {
        return ag_security_read_expires(reader, value);
    }

    if (ag_str_case_equal(name, ag_literal("Preferred-Languages"))) {
        return ag_security_read_languages(reader, value);
    }

    if (ag_str_case_among(name, ag_security_uri_fields,
                          ag_countof(ag_security_uri_fields)))
    {
        return ag_security_read_uri(reader, name, value);
    }

    return NULL;
}


/* Nothing outside the signed text may pass for a field. */
static const char *
ag_security_read_line(ag_security_reader_t *reader, ag_str_t line)
{
    ag_str_t bare = ag_ascii_trim(line);

    if (ag_str_equal(bare, ag_literal("-----BEGIN PGP SIGNED MESSAGE-----"))) {
        if (reader->part != AG_PGP_NOT_YET) {
            return "the signed message must be the whole file; remove what "
                   "stands before it";
        }

        reader->part = AG_PGP_HEADERS;
        return NULL;
    }

    switch (reader->part) {

    case AG_PGP_HEADERS:
        if (bare.len == 0) {
            reader->part = AG_PGP_TEXT;

        } else if (!ag_str_starts(line, ag_literal("Hash:"))) {
            return "a blank line must follow the Hash header; sign it again";
        }

        return NULL;

    case AG_PGP_TEXT:
        if (ag_str_equal(bare, ag_literal("-----BEGIN PGP SIGNATURE-----"))) {
            reader->part = AG_PGP_SIGNATURE;
            return NULL;
        }

        if (ag_str_starts(line, ag_literal("- "))) {
            return ag_security_read_field(reader, ag_str_skip(line, 2));
        }

        return ag_str_starts(line, ag_literal("-"))
                   ? "a dash in signed text needs \"- \" before it; sign it "
                     "again"
                   : ag_security_read_field(reader, line);

    case AG_PGP_SIGNATURE:
        if (ag_str_equal(bare, ag_literal("-----END PGP SIGNATURE-----"))) {
            reader->part = AG_PGP_ENDED;
        }

        return NULL;

    case AG_PGP_ENDED:
        return bare.len ? "this stands after the signature; move it up, and "
                          "sign the file again"
                        : NULL;

    default:
        if (bare.len) {
            reader->part = AG_PGP_UNSIGNED;
        }

        return ag_security_read_field(reader, line);
    }
}


static const char *
ag_security_check_bytes(ag_str_t line)
{
    size_t  i;
    json_t *utf8;

    utf8 = json_stringn((const char *) line.data, line.len);
    if (utf8 == NULL) {
        return "this is not UTF-8; save the file in that encoding";
    }

    json_decref(utf8);

    for (i = 0; i < line.len; i++) {
        if ((line.data[i] < ' ' && line.data[i] != '\t')
            || line.data[i] == 0x7f) {
            return "there is a control character; save the file as plain "
                   "UTF-8, with LF or CRLF after each line";
        }
    }

    return line.len > AG_SECURITY_TXT_MAX_LINE
               ? "the line is too long; keep it to 2048 bytes"
               : NULL;
}


static bool
ag_security_check_whole(const ag_security_reader_t *reader, ag_error_t *error)
{
    if (reader->part >= AG_PGP_HEADERS && reader->part != AG_PGP_ENDED) {
        return ag_error_set(error, "it ends before its OpenPGP signature "
                                   "does; sign it again");
    }

    if (reader->txt->contact.len == 0) {
        return ag_error_set(error, "it has no Contact; add a line such as "
                                   "\"Contact: mailto:security@example.com\"");
    }

    if (!reader->has_expires) {
        return ag_error_set(error, "it has no Expires; add a line such as "
                                   "\"Expires: 2030-12-31T23:00:00Z\"");
    }

    if (reader->url.len && reader->has_canonical && !reader->lists_url) {
        return ag_error_set(error, "its Canonical is for another place");
    }

    return true;
}


bool
ag_security_txt_parse(ag_str_t text, ag_str_t url, ag_security_txt_t *txt,
                      ag_error_t *error)
{
    size_t               number;
    ag_str_t             line;
    const char          *cure;
    ag_security_reader_t reader = { .txt = txt, .url = url };

    if (text.len > AG_SECURITY_TXT_MAX_SIZE) {
        return ag_error_set(error, "it is too large; keep it to %d bytes",
                            AG_SECURITY_TXT_MAX_SIZE);
    }

    if (ag_str_starts(text, ag_literal("\xef\xbb\xbf"))) {
        text = ag_str_skip(text, 3);
    }

    *txt = (ag_security_txt_t){ .text = text };

    for (number = 1; text.len; number++) {
        line = ag_str_cut(&text, '\n');
        line.len -= (line.len && line.data[line.len - 1] == '\r');

        cure = ag_security_check_bytes(line);

        if (cure == NULL) {
            cure = ag_security_read_line(&reader, line);
        }

        if (cure) {
            return ag_error_set(error, "line %zu: %s", number, cure);
        }
    }

    return ag_security_check_whole(&reader, error);
}
