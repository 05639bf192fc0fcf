/* The core reads no clock.  Times passed in are nanoseconds, unless stated. */

#ifndef AG_CLOCK_H
#define AG_CLOCK_H

#include <stdint.h>


#define AG_MILLISECOND INT64_C(1000000)
#define AG_SECOND      INT64_C(1000000000)

#endif /* AG_CLOCK_H */
