// Memory for saved values and for derivatives. It is carved from slabs, since a device allocates slowly, and reused by
// size.
#include "tools/libsd/tape/tape.h"

enum {
    HOST_GRAIN = 64,
    DEVICE_GRAIN = 256, // every device can bind a buffer at a multiple of this
    LEAST_SLAB = 64 << 10,
    LEAST_GPU_SLAB = 2 << 20,
    LARGEST_SLAB = 16 << 20,
    SIZES_IN_AN_OCTAVE = 16,
};

uint64_t room_size(const SdTape *tape, uint64_t size) {
    uint64_t grain = uses_host_memory(tape->device) ? HOST_GRAIN : DEVICE_GRAIN;
    while (grain * 2 * SIZES_IN_AN_OCTAVE < size)
        grain *= 2;
    return (size + grain - 1) / grain * grain;
}

SdView take_buffer(SdTape *tape, uint64_t size) {
    SdBuffer *buffer = sd_buffer_create(tape->device, size);
    require(buffer);
    arrput(tape->buffers, buffer);
    return sd_buffer_view(buffer);
}

static SdView carve(SdTape *tape, uint64_t size) {
    if (size > tape->slab.size) {
        // The host pays for the pages of a slab, and a GPU for each call.
        bool is_gpu = tape->device->processor->is_gpu;
        uint64_t slab_size = is_gpu ? LEAST_GPU_SLAB : LEAST_SLAB;
        while (slab_size < LARGEST_SLAB && slab_size < (is_gpu ? 2 * tape->slab_bytes : tape->slab_bytes / 4))
            slab_size *= 2;
        uint64_t rooms = MAX(slab_size / size, 1);
        tape->slab_bytes += MIN(rooms * size, 2 * slab_size);
        if (rooms == 1)
            return take_buffer(tape, size);
        tape->slab = take_buffer(tape, rooms * size);
    }
    SdView room = sd_subview(tape->slab, 0, size);
    tape->slab = view_between(tape->slab, view_end(room), view_end(tape->slab));
    return room;
}

SdView take_room(SdTape *tape, uint64_t size) {
    uint64_t rounded = room_size(tape, size);
    SdView *spares = hmget(tape->spare_rooms, rounded);
    SdView room = LEN(spares) ? arrpop(spares) : carve(tape, rounded);
    room.size = size;
    return room;
}

void give_room_back(SdTape *tape, SdView room) {
    if (room.buffer->device != tape->device)
        return;
    uint64_t rounded = room_size(tape, room.size);
    SdView *spares = hmget(tape->spare_rooms, rounded);
    arrput(spares, room);
    hmput(tape->spare_rooms, rounded, spares);
}

void copy_bytes(SdTape *tape, SdView to, SdView from) { require(copy_view(tape->device, to, from)); }
void clear_bytes(SdTape *tape, SdView view) { require(zero_view(tape->device, view)); }
