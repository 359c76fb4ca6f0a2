// Scaled dot-product attention that reads keys and values where they lie in the cache.
// The arguments are those of transformer/attention.py and transformer/view.py.
#include "steps.h"

#define FETCH_AHEAD 3  // slots; the next one may be anywhere, so the processor cannot guess it

typedef struct {
    const half *memory;
    const int32_t *slots;
    long count, heads;
    long padded;  // a head's scores, as whole vectors
} Keys;

INLINE const half *key_row(Keys keys, long key, long head_width) {
    return keys.memory + keys.slots[key] * 2 * keys.heads * head_width;
}

INLINE void score(Keys keys, long head_width, const float *query, float *scores) {
    long width = keys.heads * head_width;
    for (long key = 0; key < keys.count; key++) {
        const half *row = key_row(keys, key, head_width);
        const half *ahead = key_row(keys, MIN(key + FETCH_AHEAD, keys.count - 1), head_width);
        for (long head = 0; head < keys.heads; head++) {
            long at = head * head_width;
            for (long k = 0; k < head_width; k += 32) {
                __builtin_prefetch(ahead + at + k, 0, 2);
                __builtin_prefetch(ahead + width + at + k, 0, 2);
            }
            vec sum = {0};
            for (long k = 0; k < head_width; k += LANES)
                sum += load(query + at + k, head_width - k) * load_half(row + at + k, head_width - k);
            scores[head * keys.padded + key] = sum_of(sum);
        }
    }
}

// Turns scores into e^(score - largest), and returns their sum.
INLINE float exponentiate(Keys keys, float *scores) {
    for (long key = keys.count; key < keys.padded; key++) scores[key] = -INFINITY;
    vec *vectors = (vec *)scores, largest = vectors[0], sum = {0};
    for (long i = 1; i < keys.padded / LANES; i++) largest = vec_max(largest, vectors[i]);
    float shift = max_of(largest);
    for (long i = 0; i < keys.padded / LANES; i++) sum += vectors[i] = exp_negative(vectors[i] - shift);
    return sum_of(sum);
}

INLINE void mix_values(Keys keys, long head_width, long head, const float *weights, float total,
                       float *out) {
    enum { VECTORS = LANES == 16 ? 4 : 8 };
    for (long start = 0; start < head_width; start += VECTORS * LANES) {
        vec sums[VECTORS] = {0};
        long left = head_width - start;
        for (long key = 0; key < keys.count; key++) {
            const half *value = key_row(keys, key, head_width) + (keys.heads + head) * head_width;
            UNROLL for (int v = 0; v < VECTORS; v++)
                sums[v] += weights[key] * load_half(value + start + v * LANES, left - v * LANES);
        }
        UNROLL for (int v = 0; v < VECTORS; v++)
            store(out + start + v * LANES, sums[v] * (1 / total), left - v * LANES);
    }
}

INLINE void attend(Keys keys, long head_width, const float *query, float scale, PositionBias bias,
                   long position, float *scores, float *out) {
    long reach = bias.reach;
    score(keys, head_width, query, scores);
    for (long head = 0; head < keys.heads; head++, scores += keys.padded) {
        for (long key = 0; key < keys.count; key++) scores[key] *= scale;
        if (bias.table) {
            const float *by_distance = bias.table + head * (2 * reach + 1) + reach;
            long near = MAX(0, position - reach), far = MIN(keys.count, position + reach);
            for (long key = 0; key < near; key++) scores[key] += by_distance[-reach];
            for (long key = near; key < far; key++) scores[key] += by_distance[key - position];
            for (long key = far; key < keys.count; key++) scores[key] += by_distance[reach];
        }
        float total = exponentiate(keys, scores);
        mix_values(keys, head_width, head, scores, total, out + head * head_width);
    }
}

void attention(const Attention *module, const float *queries, long count, const half *memory,
               const View *view, PositionBias bias, float *out) {
    long heads = module->heads, head_width = module->head_width, width = heads * head_width;
    float scores[heads * (view->max_keys + LANES)], scale = module->scale;
#pragma omp for schedule(dynamic, count > 64 ? 8 : 1)
    for (long i = 0; i < count; i++) {
        long visible = view->visible[i], position = view->position[i];
        const int32_t *slots = view->slots + view->group[i] * view->max_keys;
        Keys keys = {memory, slots, visible, heads, CEIL_DIV(visible, LANES) * LANES};
        const float *query = queries + i * width;
        float *to = out + i * width;
        // Nearly every model has heads of 64, and a constant unrolls the loops.
        if (head_width == 64) attend(keys, 64, query, scale, bias, position, scores, to);
        else attend(keys, head_width, query, scale, bias, position, scores, to);
    }
}
