// Scaled dot-product attention that reads keys and values where they lie in the cache.
// The arguments are those of transformer/attention.py and transformer/view.py.
#include "steps.h"

// Widening a float16 costs as much as multiplying by it. So queries that see the same keys, as a
// source's tokens and a sentence's beams do, go through them together.
#define TOGETHER 4

// A slot is a key and then its value, each [heads][head_width].
typedef struct {
    const half *memory;
    const int32_t *slots;
    long count, width;
} Keys;

typedef struct {
    const float *in[TOGETHER];  // the last is repeated if there are fewer
    float *out[TOGETHER];
    long position[TOGETHER];
} Queries;

INLINE Keys keys_of(const View *view, long query, const half *memory, long width) {
    return (Keys){memory, view->slots + view->group[query] * view->slots_stride, view->visible[query], width};
}

INLINE const half *key_row(Keys keys, long key) { return keys.memory + keys.slots[key] * 2 * keys.width; }

// The values are fetched meanwhile, since a decoder's cache is larger than the processor's.
INLINE void score(int n, const Queries *queries, Keys keys, long heads, long head_width, long vectors,
                  vec scores[heads][n][vectors]) {
    const long each = LANES / n;
    for (long first = 0; first < keys.count; first += each) {
        const half *rows[LANES];
        for (long i = 0; i < each; i++) rows[i] = key_row(keys, MIN(first + i, keys.count - 1));
        for (long head = 0; head < heads; head++) {
            for (long i = head; i < each; i += heads) prefetch(rows[i] + keys.width, keys.width * sizeof(half));
            vec dots = dot_rows(n, queries->in, rows, head * head_width, head_width);
            UNROLL for (int q = 0; q < n; q++)
                memcpy((float *)scores[head][q] + first, (float *)&dots + q * each, each * sizeof(float));
        }
    }
}

// For LANES keys in a row, the first of them at this distance from the query.
INLINE vec bias_at(PositionBias bias, long head, long distance) {
    const float *by_distance = bias.table + head * (2 * bias.reach + 1) + bias.reach;
    if (-bias.reach <= distance && distance + LANES <= bias.reach) return load(by_distance + distance, LANES);
    vec clamped;
    for (int i = 0; i < LANES; i++) clamped[i] = by_distance[MAX(-bias.reach, MIN(bias.reach, distance + i))];
    return clamped;
}

static void softmax(vec *scores, long count, float scale, PositionBias bias, long head, long position) {
    long vectors = CEIL_DIV(count, LANES);
    vec largest = splat(-INFINITY), sum = {0};
    for (long v = 0; v < vectors; v++) {
        vec score = scores[v] * scale;
        if (bias.table) score += bias_at(bias, head, v * LANES - position);
        scores[v] = choose(LANE_NUMBERS < (int32_t)(count - v * LANES), score, splat(-INFINITY));
        largest = vec_max(largest, scores[v]);
    }
    float shift = max_of(largest);
    for (long v = 0; v < vectors; v++) sum += scores[v] = exp_negative(scores[v] - shift);
    float share = 1 / sum_of(sum);
    for (long v = 0; v < vectors; v++) scores[v] *= share;
}

// One head's. The heads take turns at fetching the keys that come next.
INLINE void mix_values(int n, const Queries *queries, Keys keys, Keys next, long heads, long head,
                       long head_width, long vectors, const vec weights[n][vectors]) {
    enum { MOST = 8 };
    const int count = LANES == 16 ? 4 : MOST / n;  // vectors of sums for each query, in registers
    long due = next.count * head / heads, last_due = next.count * (head + 1) / heads;
    for (long start = 0; start < head_width; start += count * LANES) {
        vec sums[TOGETHER][MOST] = {0};
        long offset = head * head_width + start, left = head_width - start;
        for (long key = 0; key < keys.count; key++) {
            if (key % 4 == 0 && due < last_due) prefetch(key_row(next, due++), keys.width * sizeof(half));
            const half *row = key_row(keys, key) + keys.width + offset;
            UNROLL for (int v = 0; v < count; v++) {
                vec value = load_half(row + v * LANES, left - v * LANES);
                UNROLL for (int q = 0; q < n; q++) sums[q][v] += ((float *)weights[q])[key] * value;
            }
        }
        UNROLL for (int q = 0; q < n; q++)
            UNROLL for (int v = 0; v < count; v++)
                store(queries->out[q] + offset + v * LANES, sums[q][v], left - v * LANES);
    }
}

INLINE void attend(int n, const Queries *queries, Keys keys, Keys next, const Attention *module,
                   long head_width, PositionBias bias) {
    long heads = module->heads, vectors = CEIL_DIV(keys.count, LANES);
    vec scores[heads][n][vectors] __attribute__((aligned(64)));
    score(n, queries, keys, heads, head_width, vectors, scores);
    for (long head = 0; head < heads; head++)
        for (int q = 0; q < n; q++)
            softmax(scores[head][q], keys.count, module->scale, bias, head, queries->position[q]);
    for (long head = 0; head < heads; head++)
        mix_values(n, queries, keys, next, heads, head, head_width, vectors, scores[head]);
}

// How many queries from `first` on go together, or 0 if it goes with an earlier one.
static long count_together(const View *view, long first, long count) {
#define SEES_THE_SAME(i) (view->group[i] == view->group[first] && view->visible[i] == view->visible[first])
    long before = 0, n = 1;
    while (first > before && SEES_THE_SAME(first - before - 1)) before++;
    while (n < TOGETHER && first + n < count && SEES_THE_SAME(first + n)) n++;
    return before % TOGETHER ? 0 : n;
}

void attention(const Attention *module, const float *in, long count, const half *memory,
               const View *view, PositionBias bias, float *out) {
    long head_width = module->head_width, width = module->heads * head_width;
#pragma omp for schedule(dynamic, count > 32 ? 8 : 1)
    for (long first = 0; first < count; first++) {
        long n = count_together(view, first, count), after = first + n;
        if (!n) continue;
        Queries queries;
        for (long q = 0; q < TOGETHER; q++) {
            long row = MIN(first + q, after - 1);
            queries.in[q] = in + row * width;
            queries.out[q] = out + row * width;
            queries.position[q] = view->position[row];
        }
        Keys keys = keys_of(view, first, memory, width), next = {0};
        if (after < count && view->group[after] != view->group[first])
            next = keys_of(view, after, memory, width);
        // Nearly every model has heads of one of these widths, and constants unroll the loops.
#define ATTEND(n, head_width) attend(n, &queries, keys, next, module, head_width, bias)
        if (head_width == 64) n > 1 ? ATTEND(TOGETHER, 64) : ATTEND(1, 64);
        else if (head_width == 48) n > 1 ? ATTEND(TOGETHER, 48) : ATTEND(1, 48);
        else if (head_width == 32) n > 1 ? ATTEND(TOGETHER, 32) : ATTEND(1, 32);
        else ATTEND(TOGETHER, head_width);
    }
}
