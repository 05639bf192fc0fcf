/* Tells the operator's webhook of what needs a person. */

#ifndef NGX_HTTP_AG_NOTIFY_H
#define NGX_HTTP_AG_NOTIFY_H

#include "http/request.h"


#endif /* NGX_HTTP_AG_NOTIFY_H */
