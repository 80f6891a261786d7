/* Notices that storage is slow to answer, as a network file system is, and then widens the loop that the thread is in
 * (pool_widen), so that more calls are in flight.
 *
 * Only calls that tell of latency are timed. A read or a write is slow whenever a disk is busy, and a call that changes
 * a directory whenever other threads change it too. More threads would make both worse. */
#pragma once

/* Each is judged apart, since inputs and outputs may lie on different storage, and NFS caches some answers. */
typedef enum { CALL_STAT, CALL_OPEN, CALL_FLUSH, CALL_SYNC, CALL_KINDS } CallKind;

/* Takes note of a call that began at `start`, by clock_seconds, and has just ended. It keeps errno. */
void latency_note(CallKind kind, double start);
