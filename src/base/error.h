/* Failure: a function returns false or NULL and leaves the cause, in words for the user, in an Error. */
#pragma once

#include <stdbool.h>

typedef struct {
    char text[320]; /* lower case, without the file's name or a full stop */
} Error;

__attribute__((format(printf, 2, 3))) void error_set(Error *error, const char *format, ...);

/* Like error_set, followed by ": " and errno's text. */
__attribute__((format(printf, 2, 3))) void error_set_errno(Error *error, const char *format, ...);

/* These are macros so that compilers and analysers see that their value is false. */
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)
#define FAIL_ERRNO(error, ...) (error_set_errno(error, __VA_ARGS__), false)
