/* Makes a stranger's text fit for a terminal, with nothing hidden. */

#ifndef AG_VISIBLE_H
#define AG_VISIBLE_H

#include "core/buffer.h"


/*
 * Appends the text, and gives how many columns it takes.  What is neither
 * printable ASCII nor a left-to-right letter or digit of the locale is spelled
 * as <U+200B>, and so is the "<" of a "<U+" in the text.
 */
size_t ag_visible_add(ag_buffer_t *out, ag_str_t text);

#endif /* AG_VISIBLE_H */
