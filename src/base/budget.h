/* A run's budget of working memory. It bounds how many images and bands are open at once. Every function but
 * budget_open and budget_close is for any thread, and a NULL budget has no bound. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct Budget Budget;

Budget *budget_open(int64_t bytes, Error *error);

/* Everything that was taken must have been given back. */
void budget_close(Budget *budget);

int64_t budget_size(const Budget *budget);

/* From now on so many bytes in all are not for taking, as they are used in another way. The size stays as it is. */
void budget_set_aside(Budget *budget, int64_t bytes);

/* Waits until `bytes` fit, or until nothing else is held: one image always proceeds. The caller must hold none. */
void budget_take(Budget *budget, int64_t bytes);

/* Takes `bytes` only if they fit now and nobody waits. */
bool budget_try(Budget *budget, int64_t bytes);

void budget_give(Budget *budget, int64_t bytes);
