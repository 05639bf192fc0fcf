/* The e-mail: RFC 5322, with the other two documents attached. */

#include "cli/report/letter.h"

#include "cli/report/text.h"
#include "core/json_text.h"

#include <time.h>


#define AG_MAIL_SIZE        8192
#define AG_MAIL_MAX_QUOTED  10
#define AG_MAIL_BASE64_LINE 57 /* bytes, which make 76 characters */


void
ag_letter_tell_signatures(const ag_dossier_t *dossier, ag_buffer_t *out)
{
    void *iter;

    if (dossier->signatures) {
        ag_buffer_printf(out, "%zu signature%s enclosed.\n",
                         dossier->signatures,
                         ag_report_plural(dossier->signatures));
    }

    for (iter = json_object_iter(dossier->withheld); iter;
         iter = json_object_iter_next(dossier->withheld, iter))
    {
        size_t count =
            (size_t) json_integer_value(json_object_iter_value(iter));

        ag_buffer_printf(out, "%zu signature%s withheld: %s.\n", count,
                         ag_report_plural(count), json_object_iter_key(iter));
    }
}


static void
ag_mail_tell_party(const ag_dossier_t *dossier, ag_buffer_t *out)
{
    const char *signer = ag_report_text(dossier->facts, "signer");

    if (!dossier->proven) {
        ag_buffer_printf(
            out,
            "We write because %s is in your network.\n"
            "Nothing is known of the sender but that address. A name in its\n"
            "user agent is unproven, and we do not blame that name's owner.\n",
            ag_dossier_party(dossier));
        return;
    }

    ag_buffer_printf(out, "We write because you operate %s.\n",
                     ag_dossier_party(dossier));

    if (*signer) {
        ag_buffer_printf(out,
                         "It signed its requests (Web Bot Auth) with a key of "
                         "%s.\n",
                         signer);

    } else {
        ag_buffer_printf(out, "Its requests came from addresses that you "
                              "publish, or that your DNS confirms.\n");
    }
}


static void
ag_mail_tell_requests(const ag_dossier_t *dossier, ag_buffer_t *out)
{
    size_t  i, listed = json_array_size(dossier->listed);
    json_t *request, *status;

    ag_buffer_printf(out,
                     "\n"
                     "  Site:       %s\n"
                     "  From:       %s\n"
                     "  Until:      %s\n"
                     "  Requests:   %zu\n"
                     "  Writes:     %zu\n"
                     "  Let in:     %zu\n"
                     "  Refused:    %zu\n"
                     "  No outcome: %zu\n"
                     "\nIt began with these:\n\n",
                     ag_report_text(dossier->facts, "host"),
                     ag_report_text(dossier->facts, "first"),
                     ag_report_text(dossier->facts, "last"), dossier->requests,
                     dossier->writes, dossier->forwarded, dossier->refused,
                     dossier->unfinished);

    for (i = 0; i < listed && i < AG_MAIL_MAX_QUOTED; i++) {
        request = json_array_get(dossier->listed, i);
        status = json_object_get(request, "status");

        ag_buffer_printf(
            out, "  %.24s %.45s %.32s %s", ag_report_text(request, "time"),
            ag_report_text(request, "ip"), ag_report_text(request, "method"),
            ag_report_text(request, "path"));

        if (status) {
            ag_buffer_printf(out, " %" JSON_INTEGER_FORMAT,
                             json_integer_value(status));
        }

        ag_buffer_add_byte(out, '\n');
    }

    ag_buffer_printf(
        out,
        "\nevidence.json lists %zu of the %zu, and xarf.json is this report "
        "in\n"
        "XARF v4. For our customers' sake we have left out accounts, "
        "sessions,\n"
        "credentials, queries, referrers and bodies; * stands for a part of a\n"
        "path that may identify one of them.\n\n",
        listed, dossier->requests);
}


static void
ag_mail_tell(const ag_letter_t *letter, ag_buffer_t *out)
{
    ag_buffer_printf(out, "Hello,\n\n");
    ag_mail_tell_party(letter->dossier, out);

    if (*letter->note) {
        ag_buffer_printf(out, "\n%s\n", letter->note);
    }

    ag_mail_tell_requests(letter->dossier, out);
    ag_letter_tell_signatures(letter->dossier, out);

    if (letter->dossier->signatures) {
        ag_buffer_printf(
            out, "\nTo check one, verify its \"value\" (base64) over the bytes "
                 "of its \"base\"\n(RFC 9421, section 2.5) with your public "
                 "key of that keyid.\n\n");
    }

    ag_buffer_printf(out,
                     "Please look into this, and tell us what you find.\n\n"
                     "%s\n%s\nReport %s\n",
                     letter->organization, letter->from, letter->id);
}


static void
ag_mail_attach(const ag_letter_t *letter, ag_buffer_t *out, const char *name,
               ag_str_t content)
{
    size_t len;

    ag_buffer_printf(out,
                     "\n--%s\n"
                     "Content-Type: application/json\n"
                     "Content-Disposition: attachment; filename=\"%s\"\n"
                     "Content-Transfer-Encoding: base64\n\n",
                     letter->id, name);

    for (/* void */; content.len; content = ag_str_skip(content, len)) {
        len = content.len < AG_MAIL_BASE64_LINE ? content.len
                                                : AG_MAIL_BASE64_LINE;

        ag_json_add_base64(out, ag_str(content.data, len));
        ag_buffer_add_byte(out, '\n');
    }
}


/* All that stands here is printable ASCII, so no line can be slipped in. */
static void
ag_mail_head(const ag_letter_t *letter, ag_buffer_t *out)
{
    char                date[sizeof("Thu, 01 Jan 1970 00:00:00 +0000")];
    time_t              now = time(NULL);
    struct tm           tm;
    const char         *domain = strchr(letter->from, '@') + 1;
    const ag_dossier_t *dossier = letter->dossier;

    (void) strftime(date, sizeof(date), "%a, %d %b %Y %T +0000",
                    gmtime_r(&now, &tm));

    ag_buffer_printf(out, "From: %s\n", letter->from);

    if (*letter->to) {
        ag_buffer_printf(out, "To: %s\n", letter->to);
    }

    ag_buffer_printf(out,
                     "Subject: Abuse report: %zu request%s from %s\n"
                     "Date: %s\n"
                     "Message-ID: <%s@%s>\n"
                     "MIME-Version: 1.0\n"
                     "Content-Type: multipart/mixed;\n boundary=\"%s\"\n"
                     "Content-Transfer-Encoding: 8bit\n",
                     dossier->requests, ag_report_plural(dossier->requests),
                     ag_dossier_party(dossier), date, letter->id, domain,
                     letter->id);
}


ag_str_t
ag_letter_mail(const ag_letter_t *letter, const ag_pool_t *pool)
{
    ag_str_t    rest;
    ag_buffer_t mail, text = ag_buffer_create(pool, AG_MAIL_SIZE);

    ag_mail_head(letter, &text);

    ag_buffer_printf(&text,
                     "\n--%s\n"
                     "Content-Type: text/plain; charset=utf-8\n"
                     "Content-Transfer-Encoding: 8bit\n\n",
                     letter->id);

    ag_mail_tell(letter, &text);
    ag_mail_attach(letter, &text, "xarf.json", letter->xarf);
    ag_mail_attach(letter, &text, "evidence.json", letter->evidence);
    ag_buffer_printf(&text, "\n--%s--\n", letter->id);

    mail = ag_buffer_create(pool, text.len + text.len / 8);

    for (rest = ag_buffer_text(&text); rest.len;) {
        ag_buffer_add(&mail, ag_str_cut(&rest, '\n'));
        ag_buffer_add(&mail, ag_literal("\r\n"));
    }

    return ag_buffer_text(&mail);
}
