/* Whom a lockdown turns away. */

#ifndef AG_LOCKDOWN_H
#define AG_LOCKDOWN_H

#include "core/ban.h"
#include "core/selector.h"


typedef struct {
    ag_selector_t selector;
    bool          read_only;
    bool          spares_vital; /* proven search engines and webhooks */
} ag_lockdown_t;


/*
 * The ban's texts must outlive it.  After a mistake it is still fit for use: a
 * name that the catalog lacks matches nobody, and bad syntax nothing at all.
 */
bool ag_lockdown_compile(ag_lockdown_t *lockdown, const ag_ban_t *ban,
                         const ag_catalog_t *catalog, const ag_pool_t *pool,
                         ag_error_t *error);

bool ag_lockdown_covers(const ag_lockdown_t *lockdown,
                        const ag_subject_t  *subject);

#endif /* AG_LOCKDOWN_H */
