#include "run/background_start.h"

#include <assert.h>
#include <stdio.h>
#include <unistd.h>

#include "backend/gpu.h"
#include "base/clock.h"

enum { POLL_MICROSECONDS = 500 };

/* Times CUDA_START_SECONDS. A start that takes longer may take seconds, as without the driver's persistence mode. */
static const double PATIENCE = 1.5;

/* A worker that launched a kernel first would wait for the driver to compile it, and its file with it. */
static void *start_cuda(void *context) {
    BackgroundStart *start = context;
    if (gpu_start(start->device, &start->cause) && gpu_compile_kernels(&start->cause))
        start->state = GPU_READY;
    else
        start->state = gpu_is_absent() ? GPU_UNUSABLE : GPU_NOT_STARTED;
    return NULL;
}

void background_follow(BackgroundStart *start, Decision decision, const Queue *queue) {
    if (decision == DECISION_CPU) return;
    assert(start->state == GPU_UNWANTED);
    start->device = queue->request->gpu;
    start->patient_until = clock_seconds() + PATIENCE * CUDA_START_SECONDS;
    start->handing_over = decision == DECISION_HAND_OVER;
    start->state = GPU_STARTING;
    start->has_thread = pthread_create(&start->thread, NULL, start_cuda, start) == 0;
    if (start->has_thread) return;
    error_set(&start->cause, "cannot start a thread for the GPU");
    start->state = GPU_NOT_STARTED;
}

void background_wait(const BackgroundStart *start, const Queue *queue) {
    while (start->state == GPU_STARTING && clock_seconds() < start->patient_until &&
           (!queue || queue->next < plan_entry_count(queue->plan)))
        usleep(POLL_MICROSECONDS);
}

void background_report(BackgroundStart *start, const Queue *queue) {
    if (start->state == GPU_NOT_STARTED) background_give_up(start, queue, &start->cause);
}

void background_give_up(BackgroundStart *start, const Queue *queue, const Error *cause) {
    if (atomic_exchange(&start->state, GPU_UNUSABLE) == GPU_UNUSABLE) return;
    char message[sizeof cause->text + 32];
    snprintf(message, sizeof message, "%s; the CPU does the rest", cause->text);
    queue->warn(message);
}

void background_join(BackgroundStart *start) {
    if (start->has_thread) pthread_join(start->thread, NULL);
    start->has_thread = false;
}

bool background_abandon(BackgroundStart *start) {
    if (!start->has_thread) return false;
    pthread_detach(start->thread);
    start->has_thread = false;
    return true;
}
