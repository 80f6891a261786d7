/* What a file costs the host by the CPU's path and through the lane, from a table by codec. */
#pragma once

#include "lane/lane.h"

/* The share of the CPU's time for a file's bands that its route saves. It is negative if the lane costs more. */
double route_saving(const Route *route);

/* The time that the host takes to analyse the file's summaries, on either path, over the CPU's time for its bands. */
double route_analysis(const Route *route);

/* The seconds that the file takes in the lane however idle that is, as one thread or one block works at each end. */
double route_latency(const Route *route);

/* Whether a file should take its route. `has_spare_threads` says that there are more threads than files. */
bool route_is_worth_taking(const Route *route, Device device, bool has_spare_threads);
