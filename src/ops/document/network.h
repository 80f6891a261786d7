/* tests/bench/documents/fit.py fits the network and writes network.c, which must be done again whenever a feature in
 * kernels/math/network.h changes. */
#pragma once

#include "kernels/math/ink_rules.h"

extern const Network document_network;
