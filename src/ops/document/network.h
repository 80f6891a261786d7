/* A small neural network that makes a cell's InkRule from its features: two layers of rectified units, and a linear
 * one. tests/bench/documents/fit.py fits it and writes network.c, which must be done again whenever a feature changes.
 */
#pragma once

enum { NETWORK_INPUTS = 42, NETWORK_FIRST = 32, NETWORK_SECOND = 24 };

/* The level's depth below the paper, in the cell's unit of contrast, and the rule's weights. */
enum { OUTPUT_DEPTH, OUTPUT_FINE, OUTPUT_RIDGE, OUTPUT_GRADIENT, OUTPUT_DARKEST, NETWORK_OUTPUTS };

/* A layer has a row of weights for each of its inputs, and then a row of biases. */
extern const float network_first[(NETWORK_INPUTS + 1) * NETWORK_FIRST];
extern const float network_second[(NETWORK_FIRST + 1) * NETWORK_SECOND];
extern const float network_last[(NETWORK_SECOND + 1) * NETWORK_OUTPUTS];
