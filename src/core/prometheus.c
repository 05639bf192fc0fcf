#include "core/prometheus.h"

#include <inttypes.h>


void
ag_prometheus_family(ag_buffer_t *out, const char *name, const char *type,
                     const char *help)
{
    ag_buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                     type);
}


static void
ag_prometheus_label(ag_buffer_t *out, const ag_field_t *label)
{
    size_t  i;
    uint8_t c;

    ag_buffer_add(out, label->name);
    ag_buffer_add(out, ag_literal("=\""));

    for (i = 0; i < label->value.len; i++) {
        c = label->value.data[i];

        if (c == '"' || c == '\\') {
            ag_buffer_add_byte(out, '\\');
        }

        /* Bad UTF-8 would spoil the scrape, as would two values made alike. */
        if (c < ' ' || c > '~') {
            ag_buffer_printf(out, "%%%02X", c);

        } else {
            ag_buffer_add_byte(out, c);
        }
    }

    ag_buffer_add_byte(out, '"');
}


void
ag_prometheus_sample(ag_buffer_t *out, const char *name,
                     const ag_field_t *labels, size_t count, int64_t number)
{
    size_t i;

    ag_buffer_add(out, ag_cstr(name));

    for (i = 0; i < count; i++) {
        ag_buffer_add_byte(out, i ? ',' : '{');
        ag_prometheus_label(out, &labels[i]);
    }

    ag_buffer_printf(out, "%s %" PRId64 "\n", count ? "}" : "", number);
}
