/* The process's worker threads. A thread shares a loop, and threads with nothing to do join in: first over a batch's
 * files and, once those run out, over the bands of the images that are still open. */
#pragma once

#include <stdint.h>

/* Sets how many threads may work, the first caller among them; 1 until called. They start when first wanted. */
void pool_set_size(int threads);
int pool_size(void);

/* Runs loop(context) here and on up to `helpers` idle threads, and returns when all have left it. The loop must take
 * its pieces of work from `context` and return when there are none left. */
void pool_share(void (*loop)(void *context), void *context, int64_t helpers);

/* How many threads have nothing to do, and no loop that is waiting for them. */
int pool_spare(void);

/* From within a shared loop: asks for this many more helpers, unless a thread has left the loop already. */
void pool_invite(int helpers);

/* Calls step(context, i) for every i from 0 to count - 1, through pool_share. */
void pool_for(int64_t count, void (*step)(void *context, int64_t index), void *context);
