/* agent-guard report: drafts an abuse report from the log. */

#include "cli/report/contact.h"
#include "cli/report/letter.h"
#include "cli/report/options.h"
#include "cli/report/parties.h"
#include "cli/report/text.h"
#include "core/file.h"

#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>


#define AG_REPORT_FILES   3
#define AG_REPORT_SCRATCH 1024
#define AG_REPORT_MAX_SITE                                                     \
    190 /* with room to spare in a mailbox, and in XARF */

typedef struct {
    const ag_call_t *call;
    const char      *paths[AG_REPORT_FILES];
    ag_parties_t     parties;
    ag_letter_t      letter;
    json_t          *contact; /* NULL if none was found */
    json_t          *notes;   /* for the operator, not for the recipient */
} ag_report_t;


static const char *const ag_report_names[AG_REPORT_FILES] = { "report.eml",
                                                              "xarf.json",
                                                              "evidence.json" };


static const char *
ag_report_join(const ag_call_t *call, const char *a, const char *b,
               const char *c)
{
    ag_buffer_t text = ag_buffer_create(call->pool, AG_REPORT_MAX_TEXT);

    ag_buffer_printf(&text, "%s%s%s%c", a, b, c, '\0');

    return (const char *) text.data;
}


/* Before the logs are read, which may take long. */
static bool
ag_report_name_files(ag_report_t *report, ag_error_t *error)
{
    size_t      i;
    const char *dir = ag_call_option(report->call, AG_REPORT_OUT, "");

    for (i = 0; i < AG_REPORT_FILES; i++) {
        report->paths[i] =
            ag_report_join(report->call, dir, "/", ag_report_names[i]);

        if (access(report->paths[i], F_OK) == 0) {
            return ag_error_set(error,
                                "\"%s\" exists and is left as it is; name "
                                "another --out",
                                report->paths[i]);
        }
    }

    return true;
}


static void
ag_report_note(ag_report_t *report, json_t *text)
{
    json_array_append_new(report->notes, text);
}


static void
ag_report_find_sender(ag_report_t *report)
{
    const char      *site;
    ag_letter_t     *letter = &report->letter;
    const ag_call_t *call = report->call;

    letter->from = ag_call_option(call, AG_REPORT_FROM, NULL);

    if (letter->from == NULL) {
        site = ag_report_text(letter->dossier->facts, "host");

        if (strlen(site) > AG_REPORT_MAX_SITE
            || !ag_report_is_domain(ag_cstr(site))) {
            site = "unknown.invalid";
        }

        letter->from = ag_report_join(call, "abuse", "@", site);

        ag_report_note(
            report,
            json_sprintf("The sender, %s, is a guess; set it with --from.",
                         letter->from));
    }

    letter->organization =
        ag_call_option(call, AG_REPORT_ORG, strchr(letter->from, '@') + 1);
}


static void
ag_report_find_recipient(ag_report_t *report)
{
    const ag_call_t    *call = report->call;
    const ag_dossier_t *dossier = report->letter.dossier;
    const char         *to = ag_call_option(call, AG_REPORT_TO, NULL);

    const ag_report_network_t network = {
        .fetch = !ag_call_has(call, AG_REPORT_NO_FETCH),
        .proxy = ag_call_option(call, AG_REPORT_PROXY, NULL),
        .ca = ag_call_option(call, AG_REPORT_CA, NULL),
    };

    if (to) {
        report->contact = json_pack("{ss+ ss ss}", "uri", "mailto:", to,
                                    "source", "--to", "email", to);

    } else if (dossier->proven) {
        report->contact =
            ag_report_find_contact(dossier->facts, &network, report->notes);
    }

    report->letter.to = ag_report_text(report->contact, "email");

    if (!dossier->proven) {
        ag_report_note(
            report, json_sprintf(
                        "This traffic proved no identity, so no bot's operator "
                        "is to blame. Its report is for the abuse contact of "
                        "the network: see \"whois %s\".",
                        ag_dossier_party(dossier)));
    }

    if (*report->letter.to == '\0') {
        ag_report_note(
            report,
            json_string(
                report->contact
                    ? "That contact is no e-mail address, so the mail "
                      "has no To; hand the files in there, or give --to."
                    : "No contact was found, so the mail has no To; "
                      "give --to."));
    }
}


static bool
ag_report_write(ag_report_t *report, ag_error_t *error)
{
    size_t           i;
    ag_str_t         contents[AG_REPORT_FILES];
    ag_letter_t     *letter = &report->letter;
    const ag_pool_t *pool = report->call->pool;
    const char      *dir = ag_call_option(report->call, AG_REPORT_OUT, "");

    ag_letter_make_id(letter);

    contents[2] = letter->evidence = ag_letter_evidence(letter, pool);
    contents[1] = letter->xarf = ag_letter_xarf(letter, pool);
    contents[0] = ag_letter_mail(letter, pool);

    if (mkdir(dir, S_IRWXU) != 0 && errno != EEXIST) {
        return ag_error_set(error, "cannot make \"%s\": %s", dir,
                            strerror(errno));
    }

    for (i = 0; i < AG_REPORT_FILES; i++) {
        if (!ag_file_write(report->paths[i], &contents[i], 1, false, error)) {
            return false;
        }
    }

    return true;
}


static ag_exit_t
ag_report_print_json(const ag_report_t *report)
{
    const ag_dossier_t *dossier = report->letter.dossier;

    return ag_call_print_json(
        report->call,
        json_pack("{sb ss ss sb sI sI sO? sI sO s[sss] sO}", "drafted", true,
                  "report_id", report->letter.id, "party",
                  ag_dossier_party(dossier), "proven", dossier->proven,
                  "requests", (json_int_t) dossier->requests, "left_out",
                  (json_int_t) (report->parties.requests - dossier->requests),
                  "contact", report->contact, "signatures",
                  (json_int_t) dossier->signatures, "signatures_withheld",
                  dossier->withheld, "files", report->paths[0],
                  report->paths[1], report->paths[2], "notes", report->notes));
}


static ag_exit_t
ag_report_print(const ag_report_t *report)
{
    size_t              i;
    const ag_dossier_t *dossier = report->letter.dossier;
    ag_buffer_t         signatures =
        ag_buffer_create(report->call->pool, AG_REPORT_SCRATCH);

    printf("Drafted a report of %zu request%s from %s.\n", dossier->requests,
           ag_report_plural(dossier->requests), ag_dossier_party(dossier));

    if (report->contact) {
        printf("Contact: %s, from %s\n", ag_report_text(report->contact, "uri"),
               ag_report_text(report->contact, "source"));
    }

    ag_letter_tell_signatures(dossier, &signatures);

    if (signatures.len) {
        (void) fwrite(signatures.data, 1, signatures.len, stdout);
    }

    for (i = 0; i < json_array_size(report->notes); i++) {
        (void) puts(json_string_value(json_array_get(report->notes, i)));
    }

    printf("Nothing was sent. Read %s, which has %s and %s attached.\n",
           report->paths[0], ag_report_names[1], ag_report_names[2]);

    return AG_EXIT_FINE;
}


static ag_exit_t
ag_report_decline(const ag_call_t *call, ag_str_t why)
{
    (void) fprintf(stderr, AG_PROGRAM " report: nothing is drafted: %.*s\n",
                   ag_log_fmt(why));

    if (call->json) {
        (void) ag_call_print_json(call, json_pack("{sb ss%}", "drafted", false,
                                                  "reason", why.data, why.len));
    }

    return AG_EXIT_FINDING;
}


static ag_exit_t
ag_report_draft(ag_report_t *report)
{
    size_t           others;
    ag_exit_t        status;
    ag_error_t       error;
    const ag_call_t *call = report->call;
    ag_buffer_t      why_not = ag_buffer_create(call->pool, AG_REPORT_SCRATCH);

    report->letter.dossier = ag_parties_choose(&report->parties, &why_not);

    if (report->letter.dossier == NULL) {
        return ag_report_decline(call, ag_buffer_text(&why_not));
    }

    others = report->parties.requests - report->letter.dossier->requests;

    if (others) {
        ag_report_note(
            report, json_sprintf(
                        "Left out %zu request%s not proven to be this party's.",
                        others, ag_report_plural(others)));
    }

    report->letter.note = ag_call_option(call, AG_REPORT_NOTE, "");

    ag_report_find_recipient(report);
    ag_report_find_sender(report);

    if (!ag_report_write(report, &error)) {
        return ag_call_fail(call, "%s", error.text);
    }

    status =
        call->json ? ag_report_print_json(report) : ag_report_print(report);

    return status == AG_EXIT_FINE && report->contact == NULL ? AG_EXIT_FINDING
                                                             : status;
}


static ag_exit_t
ag_report_run(const ag_call_t *call)
{
    ag_exit_t       status, reading;
    ag_error_t      error;
    ag_dossier_t    model;
    ag_log_filter_t filter;
    ag_log_reader_t reader;
    ag_report_t     report = { .call = call };

    if (!ag_report_check_options(call, &error)
        || !ag_report_name_files(&report, &error)
        || !ag_log_filter_read(&filter, call, &error)
        || !ag_log_reader_open(&reader, call, &error))
    {
        return ag_call_fail(call, "%s", error.text);
    }

    model = (ag_dossier_t){
        .public_prefixes = call->options[AG_REPORT_PUBLIC],
        .opener = { &filter, time(NULL) - ag_report_skew(call),
                    ag_buffer_create(call->pool, AG_REPORT_SCRATCH) },
        .scratch = ag_buffer_create(call->pool, AG_REPORT_SCRATCH),
    };

    ag_parties_open(&report.parties, &model);
    report.parties.with_browsers = filter.has_range;
    report.notes = ag_command_need(json_array());

    status = ag_log_timeline_walk(&reader, &filter, ag_parties_visit,
                                  &report.parties, &error)
                 ? ag_report_draft(&report)
                 : ag_call_fail(call, "%s", error.text);

    reading = ag_log_reader_finish(&reader);

    ag_parties_free(&report.parties);
    json_decref(report.contact);
    json_decref(report.notes);

    return status == AG_EXIT_FINE ? reading : status;
}


const ag_command_t ag_report_command = {
    .name = "report",
    .summary = "draft an abuse report to an agent's operator",
    .description = "Drafts an e-mail, an XARF report and their evidence about "
                   "the one party\n"
                   "whose requests the filters choose, without customers' "
                   "data.  It sends\n"
                   "nothing.",
    .operands = AG_LOG_OPERANDS,
    .max_operands = SIZE_MAX,
    .options = ag_report_options,
    .noptions = AG_REPORT_OPTIONS,
    .run = ag_report_run,
};
