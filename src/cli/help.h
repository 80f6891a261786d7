/* What is printed from the tables of ops and options. */
#pragma once

#include "ops/op.h"

/* For one op or tool, or with NULL for the whole program. */
void print_help(const Op *op);

typedef enum { SHELL_BASH, SHELL_ZSH, SHELL_FISH } Shell;

void print_completions(Shell shell);
