/* A run's worker threads. A thread shares a loop, and threads with nothing to do join in: first over the run's files
 * and, once those run out, over the bands of the images that are still open. A NULL pool is the calling thread alone.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct Pool Pool;

enum { MOST_EXTRA_THREADS = 256 };

/* `threads` counts the caller. The others start when they are first wanted. */
Pool *pool_open(int threads, Error *error);

/* Joins the threads. No loop may be under way. */
void pool_close(Pool *pool);

int pool_size(const Pool *pool);

/* One more than the highest number that a thread of the pool can have, extra threads included. */
int pool_thread_numbers(const Pool *pool);

/* From 1 to the pool's size - 1 on the threads that a pool started, from its size on for extra threads, and 0 on any
 * other. */
int pool_thread_number(void);

/* Runs loop(context) here and on up to `helpers` idle threads, and returns when all have left it. The loop must take
 * its pieces of work from `context` and return when there are none left. */
void pool_share(Pool *pool, void (*loop)(void *context), void *context, int64_t helpers);

/* How many threads have nothing to do, and no loop that is waiting for them. */
int pool_spare(Pool *pool);

/* From within a shared loop: asks for this many more helpers, unless a thread has left the loop already. */
void pool_invite(Pool *pool, int helpers);

/* *Extra threads* keep the cores busy where threads mostly wait for storage. They do not count in the pool's size. They
 * join only its outermost loop, of which there must be one at a time, and end with that. This allows up to `count` of
 * them, within MOST_EXTRA_THREADS; at first there are none. */
void pool_allow_extra_threads(Pool *pool, int count);

/* Starts extra threads until there are `for_each_thread` times the pool's size, as far as they are allowed. It does
 * nothing outside a shared loop, or once a thread has left the outermost. */
void pool_widen(double for_each_thread);

/* How many the present loop has had. */
int pool_extra_threads(const Pool *pool);

/* Whether the calling thread is one. */
bool pool_thread_is_extra(const Pool *pool);

/* Calls step(context, i) for every i from 0 to count - 1, through pool_share. */
void pool_for(Pool *pool, int64_t count, void (*step)(void *context, int64_t index), void *context);
