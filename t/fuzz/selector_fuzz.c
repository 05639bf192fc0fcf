/* A request target, and then a line for each term of a selector. */

#include "fuzz.h"

#include "core/selector.h"
#include "core/target.h"


static ag_str_t
read_path(ag_str_t target, unsigned dialect)
{
    ag_str_t path = unit_copy(ag_str_cut(&target, '?'));

    path = ag_target_read_path(path, dialect,
                               ag_pool_alloc(&unit_pool, path.len + 1));

    assert(!ag_str_contains(path, ag_literal("/../")));
    assert(!ag_str_contains(path, ag_literal("/./")));
    assert(!ag_str_contains(path, ag_literal("//")));

    return unit_copy(path);
}


static void
check_selector(ag_str_t terms, bool favours, const ag_subject_t *subject)
{
    ag_bot_t      bot = { .name = ag_string("Shopper"),
                          .operator_name = ag_string("Example") };
    ag_error_t    error = { 0 };
    ag_catalog_t  catalog = { 0 };
    ag_subject_t  named = *subject;
    ag_selector_t selector;

    ag_selector_init(&selector, favours);

    while (terms.len) {
        if (!ag_selector_parse(&selector, &unit_pool, fuzz_line(&terms),
                               &error)) {
            assert(fuzz_is_cause(&error));
            return;
        }
    }

    (void) ag_catalog_add(&catalog, &bot);
    assert(ag_catalog_finish(&catalog, &unit_pool));

    if (ag_selector_bind(&selector, &catalog, &error)) {
        named.class_id = AG_CLASS_VERIFIED;
        ag_subject_name(&named, &bot);

        (void) ag_selector_match(&selector, subject);
        (void) ag_selector_match(&selector, &named);
    }
}


void
fuzz_one(ag_str_t input)
{
    unsigned      dialect;
    ag_readings_t readings = { .pool = unit_pool };
    ag_subject_t  subject = { .method = ag_string("GET"),
                              .readings = &readings };

    subject.target = fuzz_line(&input);
    subject.path = read_path(subject.target, 0);

    for (dialect = 1; dialect < AG_DIALECT_COUNT; dialect++) {
        (void) read_path(subject.target, dialect);
    }

    check_selector(input, false, &subject);
    check_selector(input, true, &subject);
}
