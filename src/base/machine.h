/* What the machine and its control group grant this process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Cores, by affinity and CPU quota. */
int usable_cores(void);

/* Bytes, by installed memory, the control group's limit and the address-space limit. */
int64_t usable_memory(void);

/* Bytes, by `ulimit -v`, or INT64_MAX. */
int64_t usable_address_space(void);

bool address_space_is_limited(void);
