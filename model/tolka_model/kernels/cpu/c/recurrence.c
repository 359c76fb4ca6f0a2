// The recurrent cell of transformer/recurrence.py.
#include "steps.h"

// A slot has room for 2 * width float16, so it holds the state in float32.
INLINE float *state_in(half *cache, long slot, long width) { return (float *)cache + slot * width; }

void add_cell(const float *candidate, const float *forget, long count, long width, half *cache,
              const View *view, const int64_t *new_slots, float *out) {
#pragma omp for
    for (long first = 0; first < count; first++) {
        long group = view->group[first];
        if (first && view->group[first - 1] == group) continue;  // one thread takes a whole group
        const int32_t *history = view->slots + group * view->slots_stride;
        for (long row = first; row < count && view->group[row] == group; row++) {
            long position = view->position[row];
            const float *last = position ? state_in(cache, history[position - 1], width) : NULL;
            float *next = state_in(cache, new_slots[row], width);
            for (long k = 0; k < width; k += LANES) {
                long at = row * width + k, left = width - k;
                vec kept = sigmoid(load(forget + at, left));
                vec state = (1 - kept) * load(candidate + at, left);
                if (last) state += kept * load(last + k, left);
                store(next + k, state, left);
                store(out + at, load(out + at, left) + vec_max(splat(0), state), left);
            }
        }
    }
}
