/* Other tools take a value or an output as a bare argument, where gpuimg sees an input that does not exist. To fail
 * that input alone would process the others in a way that the user did not mean. */
#pragma once

#include "plan/request.h"

/* Fails if an argument that names no file is the name of an op, whose + is missing or has no space after it. */
bool check_for_bare_op(const Request *request, Error *error);

/* Fails, suggesting the option, if an argument that names no file looks like an option's value. It needs only the
 * request's steps and inputs, so it can come before an op complains that the option is missing. */
bool check_for_bare_value(const Request *request, Error *error);

/* Fails, suggesting -o, if an argument that names no file looks like an output. */
bool check_for_bare_output(const Request *request, Error *error);

/* Takes the error of an option that has refused `text`. If that is a fraction given for the size of a window, and the
 * op has an option that takes it, this adds a suggestion to the error. */
void suggest_for_fraction(const Op *op, const Param *refused, const char *text, Error *error);

/* Whether a factor is so large that it was more likely meant as a percentage. It may yet be meant as it stands, so this
 * gives only a warning. */
bool find_missing_percent(const Recipe *recipe, Error *warning);

/* What to type for something that other programs call `word`, or NULL. */
const char *op_for_other_name(const char *word);
