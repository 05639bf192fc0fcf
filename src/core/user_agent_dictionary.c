/*
 * A phrase is filed under a hash of its first word.  The scan finds the words
 * of 64 bytes at a time with a bit mask of their letters, and asks a bitmap
 * whether anything is filed under each; for a browser's words nearly nothing
 * is, so the phrases themselves stay out of the cache.
 */

#include "core/user_agent_dictionary.h"

#include <endian.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif


#define AG_HASH_BITS   16
#define AG_BUCKETS     16384
#define AG_BLOCK_BYTES 64
#define AG_LOAD_BYTES  sizeof(uint64_t)

#define ag_each_byte(value) (UINT64_C(0x0101010101010101) * (value))

typedef struct ag_dictionary_entry_s ag_dictionary_entry_t;

struct ag_dictionary_entry_s {
    ag_dictionary_entry_t *next;
    unsigned               hash;
    size_t                 lead; /* bytes before the first word */
    ag_phrase_t            phrase;
};

struct ag_dictionary_s {
    uint64_t               filed[(1 << AG_HASH_BITS) / 64];
    ag_dictionary_entry_t *buckets[AG_BUCKETS];
};

/* A text that can be read eight bytes at a time, whatever its length. */
typedef struct {
    const uint8_t *data;
    size_t         last; /* the last offset that has eight bytes */
} ag_loader_t;

typedef struct {
    const ag_dictionary_t *dictionary;
    ag_str_t               text;
    ag_phrase_handler_pt   handler;
    void                  *data;
} ag_scan_t;


static inline ag_loader_t
ag_loader(ag_str_t text, uint8_t spare[AG_LOAD_BYTES])
{
    if (text.len >= AG_LOAD_BYTES) {
        return (ag_loader_t){ text.data, text.len - AG_LOAD_BYTES };
    }

    memset(spare, 0, AG_LOAD_BYTES);
    memcpy(spare, text.data, text.len);

    return (ag_loader_t){ spare, 0 };
}


/*
 * The bytes from an offset in the text, the first lowest, zeros past the end.
 */
static inline uint64_t
ag_load(ag_loader_t loader, size_t at)
{
    uint64_t bytes;

    if (__builtin_expect(at <= loader.last, 1)) {
        memcpy(&bytes, loader.data + at, sizeof(bytes));
        return le64toh(bytes);
    }

    memcpy(&bytes, loader.data + loader.last, sizeof(bytes));

    return le64toh(bytes) >> (8 * (at - loader.last));
}


/* Bit n is set if byte n is a letter. */
static inline uint64_t
ag_letter_bits(uint64_t bytes)
{
    uint64_t folded, from_a, past_z, letters;

    folded = (bytes | ag_each_byte(0x20)) & ag_each_byte(0x7f);
    from_a = folded + ag_each_byte(0x80 - 'a');
    past_z = folded + ag_each_byte(0x7f - 'z');
    letters = from_a & ~past_z & ~bytes & ag_each_byte(0x80);

    /* The product gathers the top bit of each byte in the top byte. */
    return (letters * UINT64_C(0x0002040810204081)) >> 56;
}


#ifdef __SSE2__

/* The same for sixteen bytes. */
static inline uint64_t
ag_wide_letter_bits(const uint8_t *data)
{
    __m128i bytes;

    bytes = _mm_loadu_si128((const __m128i *) data);
    bytes = _mm_or_si128(bytes, _mm_set1_epi8(0x20));

    /* The letters become the 26 lowest signed values. */
    bytes = _mm_add_epi8(bytes, _mm_set1_epi8(0x80 - 'a'));

    return (uint64_t) _mm_movemask_epi8(
        _mm_cmplt_epi8(bytes, _mm_set1_epi8(INT8_MIN + 26)));
}

#endif


static inline uint64_t
ag_block_letters(ag_loader_t loader, size_t block, size_t len)
{
    size_t   i, size;
    uint64_t letters;

    size = len - block < AG_BLOCK_BYTES ? len - block : AG_BLOCK_BYTES;
    letters = 0;
    i = 0;

#ifdef __SSE2__
    for (; i + sizeof(__m128i) <= size; i += sizeof(__m128i)) {
        letters |= ag_wide_letter_bits(loader.data + block + i) << i;
    }
#endif

    for (; i < size; i += AG_LOAD_BYTES) {
        letters |= ag_letter_bits(ag_load(loader, block + i)) << i;
    }

    return letters;
}


/* The hash under which phrases of one form are filed for a word. */
static inline unsigned
ag_word_hash(ag_loader_t loader, size_t start, size_t end,
             ag_phrase_form_t form)
{
    size_t   len, count;
    uint64_t key;

    len = end - start;

    if (form == AG_PHRASE_SUFFIX) {
        count = AG_PHRASE_SUFFIX_MIN;
        start = len > count ? end - count : start;

    } else if (form == AG_PHRASE_PREFIX) {
        count = AG_PHRASE_PREFIX_MIN;

    } else {
        count = len < AG_LOAD_BYTES ? len : AG_LOAD_BYTES;
    }

    key = ag_load(loader, start) | ag_each_byte(0x20);
    key &= UINT64_MAX >> (64 - 8 * count);
    key += form == AG_PHRASE_WHOLE ? len : 0;

    return (key * UINT64_C(0xbf58476d1ce4e5b9)) >> (64 - AG_HASH_BITS);
}


ag_dictionary_t *
ag_dictionary_create(const ag_pool_t *pool)
{
    ag_dictionary_t *dictionary;

    dictionary = ag_pool_alloc(pool, sizeof(ag_dictionary_t));

    if (dictionary != NULL) {
        memset(dictionary, 0, sizeof(ag_dictionary_t));
    }

    return dictionary;
}


bool
ag_dictionary_add(ag_dictionary_t *dictionary, const ag_pool_t *pool,
                  const ag_phrase_t *phrase)
{
    size_t                 start, end;
    uint8_t                spare[AG_LOAD_BYTES];
    ag_str_t               text;
    ag_dictionary_entry_t *entry, **link;

    entry = ag_pool_alloc(pool, sizeof(ag_dictionary_entry_t));
    if (entry == NULL) {
        return false;
    }

    text = phrase->text;

    for (start = 0; !ag_is_letter(text.data[start]); start++) {
        /* void */
    }

    for (end = start + 1; end < text.len && ag_is_letter(text.data[end]); end++)
    {
        /* void */
    }

    entry->phrase = *phrase;
    entry->lead = start;
    entry->hash =
        ag_word_hash(ag_loader(text, spare), start, end, phrase->form);

    link = &dictionary->buckets[entry->hash % AG_BUCKETS];

    while (*link != NULL && (*link)->phrase.text.len > text.len) {
        link = &(*link)->next;
    }

    entry->next = *link;
    *link = entry;

    dictionary->filed[entry->hash / 64] |= UINT64_C(1) << (entry->hash % 64);

    return true;
}


static bool
ag_entry_place(const ag_dictionary_entry_t *entry, ag_str_t text, size_t start,
               size_t end, ag_phrase_place_t *place)
{
    size_t   before;
    ag_str_t phrase;

    phrase = entry->phrase.text;

    if (entry->phrase.form == AG_PHRASE_SUFFIX) {
        before = phrase.len;
        place->start = end;

    } else {
        before = entry->lead;
        place->start = start;
    }

    if (before > place->start) {
        return false;
    }

    place->start -= before;
    place->word = start;
    place->end = place->start + phrase.len;

    if (place->end > text.len
        || !ag_str_case_equal(ag_str(text.data + place->start, phrase.len),
                              phrase))
    {
        return false;
    }

    return entry->phrase.form != AG_PHRASE_WHOLE || place->end == text.len
           || !ag_is_letter(text.data[place->end - 1])
           || !ag_is_letter(text.data[place->end]);
}


/* Out of line, so that the loop over words keeps its state in registers. */
ag_hot __attribute__((noinline)) static void
ag_scan_bucket(const ag_scan_t *scan, size_t start, size_t end,
               ag_phrase_form_t form, unsigned hash)
{
    ag_phrase_place_t            place;
    const ag_dictionary_entry_t *entry;

    for (entry = scan->dictionary->buckets[hash % AG_BUCKETS]; entry != NULL;
         entry = entry->next)
    {
        if (entry->hash == hash && entry->phrase.form == form
            && ag_entry_place(entry, scan->text, start, end, &place))
        {
            scan->handler(scan->data, &entry->phrase, &place);
        }
    }
}


static inline void
ag_scan_word(const ag_scan_t *scan, ag_loader_t loader, size_t start,
             size_t end, ag_phrase_form_t form)
{
    bool     filed;
    unsigned hash;

    hash = ag_word_hash(loader, start, end, form);
    filed = (scan->dictionary->filed[hash / 64] >> (hash % 64)) & 1;

    if (__builtin_expect(filed, 0)) {
        ag_scan_bucket(scan, start, end, form, hash);
    }
}


ag_hot void
ag_dictionary_scan(const ag_dictionary_t *dictionary, ag_str_t text,
                   ag_phrase_handler_pt handler, void *data)
{
    size_t          block, start, end;
    uint8_t         spare[AG_LOAD_BYTES];
    uint64_t        letters, edges, in_word;
    ag_loader_t     loader;
    const ag_scan_t scan = { dictionary, text, handler, data };

    if (text.len == 0) {
        return;
    }

    loader = ag_loader(text, spare);
    start = 0;
    in_word = 0;

    /* A word at the very end has its closing edge at text.len. */
    for (block = 0; block <= text.len; block += AG_BLOCK_BYTES) {
        letters = ag_block_letters(loader, block, text.len);
        edges = letters ^ (letters << 1 | in_word);

        while (edges != 0) {

            if (!in_word) {
                start = block + (size_t) __builtin_ctzll(edges);
                edges &= edges - 1;

                if (edges == 0) {
                    in_word = 1;
                    break;
                }
            }

            end = block + (size_t) __builtin_ctzll(edges);
            edges &= edges - 1;
            in_word = 0;

            ag_scan_word(&scan, loader, start, end, AG_PHRASE_WHOLE);
            ag_scan_word(&scan, loader, start, end, AG_PHRASE_PREFIX);
            ag_scan_word(&scan, loader, start, end, AG_PHRASE_SUFFIX);
        }
    }
}
