#include "request.h"

#include "core/sf_write.h"

#include <glob.h>
#include <time.h>


#define PUBLISHED_CASES 1591


static ag_sf_result_t
parse(ag_str_t text, ag_sf_field_t field, const ag_sf_item_t **first)
{
    ag_sf_space_t space = { .count = text.len / 2 + 2 };

    space.items = ag_pool_alloc(&unit_pool, space.count * sizeof(ag_sf_item_t));

    return ag_sf_parse(unit_copy(text), field, &space, first);
}


static ag_str_t
canonical(const ag_sf_item_t *first)
{
    ag_buffer_t out = ag_buffer_create(&unit_pool, 16);

    ag_sf_write_field(&out, first);

    return ag_buffer_text(&out);
}


/* NULL expects the text to be malformed. */
static void
check(ag_sf_field_t field, const char *text, const char *expected)
{
    const ag_sf_item_t *first;

    if (parse(ag_cstr(text), field, &first)
        != (expected ? AG_SF_OK : AG_SF_MALFORMED))
    {
        fail_msg("wrong result for %s", text);
    }

    assert_str(canonical(first), expected ? expected : "");
}


static void
test_lists_and_dictionaries(void **state)
{
    check(AG_SF_FIELD_LIST, "", "");
    check(AG_SF_FIELD_LIST, " a ,\t( 1  2;x ); y=?1,()", "a, (1 2;x);y, ()");
    check(AG_SF_FIELD_LIST, "a,", NULL);
    check(AG_SF_FIELD_LIST, "a b", NULL);
    check(AG_SF_FIELD_LIST, "(\"a\"\"b\")", NULL);
    check(AG_SF_FIELD_LIST, "((a))", NULL);
    check(AG_SF_FIELD_LIST, "(a", NULL);
    check(AG_SF_FIELD_DICTIONARY, "a=?1;b,c=?0, *d", "a;b, c=?0, *d");
    check(AG_SF_FIELD_DICTIONARY, "A=1", NULL);
    check(AG_SF_FIELD_DICTIONARY, "a =1", NULL);
    check(AG_SF_FIELD_DICTIONARY, "a=1 ;b", NULL);
    check(AG_SF_FIELD_ITEM, "", NULL);
    check(AG_SF_FIELD_ITEM, "(a)", NULL);
    check(AG_SF_FIELD_ITEM, "a, b", NULL);
}


static void
test_a_repeated_key_has_its_first_place_and_last_value(void **state)
{
    check(AG_SF_FIELD_DICTIONARY, "a=(1 2);p, b, a=3", "a=3, b");
    check(AG_SF_FIELD_DICTIONARY, "a=\"\\\\\", b, a=()", "a=(), b");
    check(AG_SF_FIELD_ITEM, "1;a=1;b=2;a", "1;a;b=2");
}


static void
test_space_is_taken_only_on_success(void **state)
{
    ag_sf_item_t        items[3];
    ag_sf_space_t       space = { items, 3 };
    const ag_sf_item_t *first;

    assert_int_equal(
        ag_sf_parse(ag_literal("(a b);c"), AG_SF_FIELD_LIST, &space, &first),
        AG_SF_NO_SPACE);
    assert_int_equal(space.count, 3);

    assert_int_equal(
        ag_sf_parse(ag_literal("(a b)"), AG_SF_FIELD_LIST, &space, &first),
        AG_SF_OK);
    assert_int_equal(space.count, 0);
}


/* Comparing each key with each other would take five billion steps. */
static void
test_many_keys_take_no_quadratic_time(void **state)
{
    size_t              found = 0;
    clock_t             start;
    const char         *text;
    const ag_sf_item_t *first, *item;

    text = request_format("%sz", request_repeat("k#,", 100000));
    start = clock();

    assert_int_equal(parse(ag_cstr(text), AG_SF_FIELD_DICTIONARY, &first),
                     AG_SF_OK);

    for (item = first; item; item = item->next) {
        found += ag_sf_find(first, item->key) == item;
    }

    assert_int_equal(found, 100001);
    assert_null(ag_sf_find(first, ag_literal("k")));
    assert_true(clock() - start < 10 * CLOCKS_PER_SEC);

    unit_pool_reset();
}


/* Takes away the parser's short cuts, so that the writer does all the work. */
static void
forget_canonical(const ag_sf_item_t *first)
{
    ag_sf_item_t *member;

    for (member = (ag_sf_item_t *) first; member; member = member->next) {
        member->canonical.len = 0;
    }
}


static void
test_text_that_is_taken_for_canonical_is_so(void **state)
{
    int                 i, shortened = 0;
    ag_str_t            quick;
    const ag_sf_item_t *first;

    for (i = 0; i < 30000; i++) {
        if (parse(
                unit_mutate(ag_literal("a=(\"b\";c=10 d;e -0 );f=?1;g, h=(i "
                                       "\"j\";k=l 20);m=\"n\";o=300;p, q=r;s")),
                AG_SF_FIELD_DICTIONARY, &first)
            == AG_SF_OK)
        {
            shortened += first && first->next && first->next->canonical.len;

            quick = canonical(first);
            forget_canonical(first);
            assert_true(ag_str_equal(canonical(first), quick));
        }

        unit_pool_reset();
    }

    assert_true(shortened > 1000);
}


static void
test_whatever_parses_has_a_stable_canonical_form(void **state)
{
    int                 i, parsed = 0;
    ag_str_t            once;
    const ag_sf_item_t *first;

    for (i = 0; i < 30000; i++) {
        if (parse(unit_mutate(ag_literal(
                      "a=(\"b\\\"\";c=-1.50 d/e);f=@12, g=:aGVsbG8=:;h=?0, "
                      "i=%\"%c3%a9%41\", j;k=007, a=*")),
                  AG_SF_FIELD_DICTIONARY, &first)
            == AG_SF_OK)
        {
            once = canonical(first);

            assert_int_equal(parse(once, AG_SF_FIELD_DICTIONARY, &first),
                             AG_SF_OK);
            assert_true(ag_str_equal(canonical(first), once));
            parsed++;
        }

        unit_pool_reset();
    }

    assert_true(parsed > 1000);
}


static json_t *
text_json(ag_str_t text)
{
    return json_stringn((const char *) text.data, text.len);
}


static json_t *
base32_json(ag_str_t bytes)
{
    size_t      bit, at;
    unsigned    pair;
    ag_buffer_t out = ag_buffer_create(&unit_pool, 16);

    for (bit = 0; bit < bytes.len * 8; bit += 5) {
        at = bit / 8;
        pair =
            bytes.data[at] << 8 | (at + 1 < bytes.len ? bytes.data[at + 1] : 0);

        ag_buffer_add_byte(
            &out,
            "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[pair >> (11 - bit % 8) & 31]);
    }

    while (out.len % 8) {
        ag_buffer_add_byte(&out, '=');
    }

    return text_json(ag_buffer_text(&out));
}


static json_t *
typed_json(const char *type, json_t *value)
{
    return json_pack("{ss so}", "__type", type, "value", value);
}


static ag_str_t
decode(const ag_sf_item_t *item)
{
    return ag_sf_decode(item, ag_pool_alloc(&unit_pool, item->text.len + 2));
}


static json_t *
bare_item_json(const ag_sf_item_t *item)
{
    switch (item->type) {
    case AG_SF_INTEGER:
        return json_integer(item->number);

    case AG_SF_DECIMAL:
        return json_real((double) item->number / 1000);

    case AG_SF_BOOLEAN:
        return json_boolean(item->number);

    case AG_SF_DATE:
        return typed_json("date", json_integer(item->number));

    case AG_SF_STRING:
        return text_json(decode(item));

    case AG_SF_TOKEN:
        return typed_json("token", text_json(decode(item)));

    case AG_SF_BYTES:
        return typed_json("binary", base32_json(decode(item)));

    default:
        return typed_json("displaystring", text_json(decode(item)));
    }
}


static json_t *
with_params_json(json_t *value, const ag_sf_item_t *param)
{
    json_t *params = json_array();

    for (; param; param = param->next) {
        json_array_append_new(params, json_pack("[oo]", text_json(param->key),
                                                bare_item_json(param)));
    }

    return json_pack("[oo]", value, params);
}


static json_t *
member_json(const ag_sf_item_t *member)
{
    json_t             *value;
    const ag_sf_item_t *item;

    if (member->type == AG_SF_INNER_LIST) {
        value = json_array();

        for (item = member->items; item; item = item->next) {
            json_array_append_new(
                value, with_params_json(bare_item_json(item), item->params));
        }

    } else {
        value = bare_item_json(member);
    }

    value = with_params_json(value, member->params);

    return member->key.len ? json_pack("[oo]", text_json(member->key), value)
                           : value;
}


static ag_str_t
join_lines(const json_t *lines)
{
    size_t        i;
    ag_buffer_t   out = ag_buffer_create(&unit_pool, 16);
    const json_t *line;

    for (i = 0; (line = json_array_get(lines, i)) != NULL; i++) {
        ag_buffer_add(&out, ag_cstr(i ? ", " : ""));
        ag_buffer_add(
            &out, ag_str(json_string_value(line), json_string_length(line)));
    }

    return unit_copy(ag_buffer_text(&out));
}


/* A case that is allowed to fail is held to its result all the same. */
static bool
passes(const json_t *test)
{
    bool                good;
    json_t             *members;
    const char         *type;
    const json_t       *raw, *lines;
    ag_sf_field_t       field = AG_SF_FIELD_DICTIONARY;
    ag_sf_result_t      result;
    const ag_sf_item_t *first, *member;

    type = vector_text(test, "header_type");

    if (strcmp(type, "dictionary") != 0) {
        field = strcmp(type, "list") == 0 ? AG_SF_FIELD_LIST : AG_SF_FIELD_ITEM;
    }

    raw = json_object_get(test, "raw");
    result = parse(join_lines(raw), field, &first);

    if (json_is_true(json_object_get(test, "must_fail"))) {
        return result == AG_SF_MALFORMED;
    }

    members = json_array();

    for (member = first; member; member = member->next) {
        json_array_append_new(members, member_json(member));
    }

    lines = json_object_get(test, "canonical");

    good = result == AG_SF_OK
           && json_equal(json_object_get(test, "expected"),
                         field == AG_SF_FIELD_ITEM ? json_array_get(members, 0)
                                                   : members)
           && ag_str_equal(canonical(first), join_lines(lines ? lines : raw));

    json_decref(members);

    return good;
}


static void
test_published_cases(void **state)
{
    size_t        f, i, passed = 0;
    glob_t        files;
    json_t       *tests;
    const json_t *test;

    assert_int_equal(
        glob(request_format("%s/*.json", unit_data_path("structured-fields")),
             0, NULL, &files),
        0);

    for (f = 0; f < files.gl_pathc; f++) {
        tests = json_load_file(files.gl_pathv[f], JSON_ALLOW_NUL, NULL);

        for (i = 0; (test = json_array_get(tests, i)) != NULL; i++) {
            if (!passes(test)) {
                fail_msg("%s: %s", files.gl_pathv[f],
                         vector_text(test, "name"));
            }

            passed++;
        }

        json_decref(tests);
    }

    globfree(&files);

    assert_true(passed >= PUBLISHED_CASES);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_lists_and_dictionaries),
        cmocka_unit_test(
            test_a_repeated_key_has_its_first_place_and_last_value),
        cmocka_unit_test(test_space_is_taken_only_on_success),
        cmocka_unit_test(test_many_keys_take_no_quadratic_time),
        cmocka_unit_test(test_text_that_is_taken_for_canonical_is_so),
        cmocka_unit_test(test_whatever_parses_has_a_stable_canonical_form),
        cmocka_unit_test(test_published_cases),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
