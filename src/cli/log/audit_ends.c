/* What only the whole of a series can show. */

#include "cli/log/audit.h"

#include <stdlib.h>


typedef struct {
    ag_audit_chain_t **chains;
    size_t             count;

    const ag_audit_chain_t *first; /* that has lines; NULL if none has */
    uint64_t                newest_file;
    bool                    witnessed;
} ag_audit_series_t;


static int
ag_audit_compare_entries(const void *one, const void *other)
{
    return ag_audit_chain_compare(*(void *const *) one, *(void *const *) other);
}


/* The chains from the first one on that are of its series. */
static ag_audit_series_t
ag_audit_series(ag_audit_chain_t **chains, size_t count)
{
    const ag_audit_chain_t *chain;
    ag_audit_series_t       series = { .chains = chains };

    for (; series.count < count; series.count++) {
        chain = chains[series.count];

        if (memcmp(chain->link.series, chains[0]->link.series,
                   AG_LOG_SERIES_LEN)
            != 0) {
            break;
        }

        if (series.first == NULL && chain->link.seq) {
            series.first = chain;
        }

        if (chain->file > series.newest_file) {
            series.newest_file = chain->file;
        }

        series.witnessed |= (chain->witnessed.seq && chain->link.seq);
    }

    return series;
}


/* For a chain that no line has, and that no gap in the numbers gives away. */
static void
ag_audit_absent(ag_audit_t *audit, const ag_audit_series_t *series,
                const ag_audit_chain_t *chain)
{
    if (chain->named_seq) {
        ag_audit_find(audit, &chain->named_at,
                      "chain " AG_CHAIN ", which this seal names, is missing",
                      ag_chain_fmt(chain));

    } else if (chain->witnessed_file > series->newest_file) {
        audit->later++;

    } else if (chain->witnessed_file == series->newest_file) {
        ag_audit_find(audit, &chain->witnessed_at,
                      "chain " AG_CHAIN ", which the witness has, is missing",
                      ag_chain_fmt(chain));
    }
}


static void
ag_audit_end(ag_audit_t *audit, const ag_audit_series_t *series,
             const ag_audit_chain_t *chain)
{
    const char *teller = NULL;

    if (chain->witnessed.seq && !chain->witness_is_sound) {
        ag_audit_find(audit, &chain->witnessed_at,
                      "no --pub has signed this entry of the witness");

    } else if (chain->witnessed.seq > chain->link.seq) {
        teller = "the witness";
    }

    if (chain->named_seq > chain->link.seq) {
        teller = "another chain's seal";
    }

    if (teller) {
        ag_audit_find(audit, &chain->place,
                      "chain " AG_CHAIN
                      " is cut short after this line: %s knows of more",
                      ag_chain_fmt(chain), teller);

    } else if (chain->closed) {
        return;

    } else if (audit->live && !chain->dead
               && chain->file == series->newest_file) {
        audit->unsealed += chain->unsealed;

    } else {
        ag_audit_find(
            audit, &chain->place,
            "chain " AG_CHAIN " ends here, with %" PRIu64
            " of its records unsealed: %s",
            ag_chain_fmt(chain), chain->unsealed,
            chain->dead ? "its worker was killed, or the disk was full"
            : audit->live
                ? "it is cut short"
                : "it is cut short, or still being written (see --live)");
    }
}


static void
ag_audit_series_ends(ag_audit_t *audit, const ag_audit_series_t *series)
{
    size_t                  i;
    uint64_t                next;
    const ag_audit_chain_t *chain = series->first;

    if (audit->has_witness && !series->witnessed) {
        ag_audit_find(
            audit, &chain->place,
            "the witness has none of these chains of the series %.16s",
            (const char *) chain->link.series);
    }

    next = chain->file ? chain->file : chain->link.number;

    for (i = 0; i < series->count; i++) {
        chain = series->chains[i];

        if (chain->link.seq == 0) {
            continue;
        }

        if (chain->link.number > next) {
            ag_audit_find(
                audit, &chain->place,
                "chains %" PRIu64 " to %" PRIu64 ", before " AG_CHAIN
                ", are missing: lines have been removed, or a file is left out",
                next, chain->link.number - 1, ag_chain_fmt(chain));
        }

        next = chain->link.number + 1;
        ag_audit_end(audit, series, chain);
    }

    for (i = 0; i < series->count; i++) {
        if (series->chains[i]->link.number >= next) {
            ag_audit_absent(audit, series, series->chains[i]);
        }
    }
}


void
ag_audit_ends(ag_audit_t *audit)
{
    size_t            i;
    ag_audit_series_t series;

    qsort(audit->chains, audit->nchains, sizeof(ag_audit_chain_t *),
          ag_audit_compare_entries);

    for (i = 0; i < audit->nchains; i += series.count) {
        series = ag_audit_series(audit->chains + i, audit->nchains - i);

        /* The witness may be a whole fleet's. */
        if (series.first) {
            ag_audit_series_ends(audit, &series);
        }
    }
}
