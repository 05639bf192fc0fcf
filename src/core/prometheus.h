/* Prometheus's text format, version 0.0.4. */

#ifndef AG_PROMETHEUS_H
#define AG_PROMETHEUS_H

#include "core/buffer.h"
#include "core/message.h"


void ag_prometheus_family(ag_buffer_t *out, const char *name, const char *type,
                          const char *help);

/* The labels' values may be any text. */
void ag_prometheus_sample(ag_buffer_t *out, const char *name,
                          const ag_field_t *labels, size_t count,
                          int64_t number);

#endif /* AG_PROMETHEUS_H */
