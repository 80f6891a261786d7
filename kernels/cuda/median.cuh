/* What the medians that walk down columns share. */
#pragma once

#include "kernels/cuda/plan.cuh"

bool wide_median_suits(const Stage &stage);
Planner plan_wide_median;

/* A pass's input, a sample at a time, with the edge in place of what lies beyond it. */
template <class T> struct Plane {
    Source source;
    int last_x, channels;

    METHOD explicit Plane(const KernelPass &pass)
        : source(pass.task.in, pass.task.stage.in, 0), last_x((int)pass.task.stage.in.width - 1),
          channels(pass.task.stage.in.channels) {}

    METHOD const T *address(int x, int y, int c) const {
        return (const T *)source.row(y) + (uint32_t)(max(min(x, last_x), 0) * channels + c);
    }

    METHOD int at(int x, int y, int c) const {
        return __ldg(address(x, y, c));
    }
};
