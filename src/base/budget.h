/* The process's budget of working memory. It bounds how many images and bands are open at once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* There is no bound until this is called. */
void budget_set(int64_t bytes);
int64_t budget_size(void);

/* Waits until `bytes` fit, or until nothing else is held: one image always proceeds. The caller must hold none. */
void budget_take(int64_t bytes);

/* Takes `bytes` only if they fit now and nobody waits. */
bool budget_try(int64_t bytes);

void budget_give(int64_t bytes);
