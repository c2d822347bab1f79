// Spares a tape the fingerprints of private buffers. Only calls of libsd change those, and each first lets the tapes
// that guard the buffer take the fingerprints that they have put off.
#include "tools/libsd/tape/tape.h"

struct Guard {
    SdTape *tape;
    SdBuffer *buffer;
    struct Guard *next; // of the buffer
};

bool try_to_guard(SdTape *tape, SdView view) {
    SdBuffer *buffer = view.buffer;
    if (view.place != SD_ON_DEVICE || !buffer || !buffer->is_private || buffer->device != tape->locked)
        return false;
    if (hmgeti(tape->guards, buffer) < 0) {
        struct Guard *guard = NEW(struct Guard);
        *guard = (struct Guard){tape, buffer, buffer->guards};
        hmput(tape->guards, buffer, guard);
        buffer->guards = guard;
    }
    return true;
}

static void unlink_guard(const struct Guard *guard) {
    struct Guard *earlier = guard->buffer->guards;
    if (earlier == guard) {
        guard->buffer->guards = guard->next;
        return;
    }
    while (earlier->next != guard)
        earlier = earlier->next;
    earlier->next = guard->next;
}

void remove_guards(SdTape *tape) {
    if (!tape->guards)
        return;
    pthread_mutex_t *lock = &tape->guards->key->device->tape_lock;
    pthread_mutex_lock(lock);
    for (ptrdiff_t i = 0; i < hmlen(tape->guards); i++)
        unlink_guard(tape->guards[i].value);
    pthread_mutex_unlock(lock);
}

typedef struct {
    SdTape *tape;
    SdView view;
} Change;

static void take_fingerprints(void *data) {
    const Change *change = data;
    FOR_SEGMENTS (segment, segments_overlapping(&change->tape->history.segments, change->view))
        if (segment->watched == WATCHED_BY_GUARD)
            take_fingerprint(change->tape, segment);
    finish_measuring(change->tape);
}

void announce_change(SdView view, const Recorder *recorder) {
    if (!view.buffer || !view.buffer->guards)
        return;
    pthread_mutex_t *lock = &view.buffer->device->tape_lock;
    pthread_mutex_lock(lock);
    for (const struct Guard *guard = view.buffer->guards; guard; guard = guard->next) {
        SdTape *tape = guard->tape;
        if (&tape->recorder == recorder || context_run(tape->context, take_fingerprints, &(Change){tape, view}))
            continue;
        context_take_diagnostics(tape->context);
        tape->is_broken = true;
    }
    pthread_mutex_unlock(lock);
}

void make_public(SdBuffer *buffer) {
    if (!atomic_exchange(&buffer->is_private, false))
        return;
    announce_change(sd_buffer_view(buffer), NULL);
    flush_device(buffer->device);
}
