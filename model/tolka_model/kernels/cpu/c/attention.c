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

// A decoder's cache is larger than the processor's. So it is read a few rows at a time, from end to
// end, and each part asks for the same part of the row that is read this much later.
#define AHEAD 8

INLINE vec read_row(const half *const *row, long head_start, long at, long head_width) {
    if (at % 32 == 0) __builtin_prefetch(row[AHEAD] + head_start + at);
    return load_half(*row + head_start + at, head_width - at);
}

// A query that is alone takes several heads together instead. It may read a few rows past `count`.
INLINE void score(int n, const Queries *queries, const half *const *rows, long count, long heads,
                  long head_width, long vectors, vec scores[heads][n][vectors]) {
    enum { EACH = LANES / TOGETHER };
    for (long first = 0; first < count; first += EACH)
        for (long head = 0; head < heads; head += TOGETHER / n) {
            vec sums[LANES] = {0};
            UNROLL for (int j = 0; j < TOGETHER / n; j++) {
                long start = MIN(head + j, heads - 1) * head_width;
                UNROLL for (long k = 0; k < head_width; k += LANES) UNROLL for (int i = 0; i < EACH; i++) {
                    vec key = read_row(rows + first + i, start, k, head_width);
                    UNROLL for (int q = 0; q < n; q++)
                        sums[(j + q) * EACH + i] += load(queries->in[q] + start + k, head_width - k) * key;
                }
            }
            vec dots = sums_of(sums);
            UNROLL for (int j = 0; j < TOGETHER; j++) {
                float *to = (float *)scores[MIN(head + j / n, heads - 1)][j % n];
                memcpy(to + first, (float *)&dots + j * EACH, EACH * sizeof(float));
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

// Adds one head's share of the values from `first` to `end`.
INLINE void mix_values(int n, const Queries *queries, const half *const *rows, long first, long end,
                       long head, long head_width, long vectors, const vec weights[n][vectors]) {
    enum { MOST = 8 };
    const int count = LANES == 16 ? 4 : MOST / n;  // vectors of sums for each query, in registers
    UNROLL for (long start = 0; start < head_width; start += count * LANES) {
        vec sums[TOGETHER][MOST];
        long offset = head * head_width + start, left = head_width - start;
        UNROLL for (int q = 0; q < n; q++)
            UNROLL for (int v = 0; v < count; v++)
                sums[q][v] = load(queries->out[q] + offset + v * LANES, first ? left - v * LANES : 0);
        for (long key = first; key < end; key++)
            UNROLL for (int v = 0; v < count; v++) {
                if (v * LANES >= left) continue;
                vec value = read_row(rows + key, head * head_width, start + v * LANES, head_width);
                UNROLL for (int q = 0; q < n; q++) sums[q][v] += ((float *)weights[q])[key] * value;
            }
        UNROLL for (int q = 0; q < n; q++)
            UNROLL for (int v = 0; v < count; v++)
                store(queries->out[q] + offset + v * LANES, sums[q][v], left - v * LANES);
    }
}

INLINE void attend(int n, const Queries *queries, Keys keys, Keys next, const Attention *module,
                   long head_width, PositionBias bias) {
    long heads = module->heads, count = keys.count, vectors = CEIL_DIV(count, LANES);
    const half *rows[2 * count + AHEAD + LANES];  // the keys, the values, and the next queries' keys
    for (long key = 0; key < count; key++) rows[count + key] = (rows[key] = key_row(keys, key)) + keys.width;
    for (long key = 0; key < AHEAD + LANES; key++) rows[2 * count + key] = key_row(next, MIN(key, next.count - 1));

    vec scores[heads][n][vectors] __attribute__((aligned(64)));
    score(n, queries, rows, count, heads, head_width, vectors, scores);
    for (long head = 0; head < heads; head++)
        for (int q = 0; q < n; q++)
            softmax(scores[head][q], count, module->scale, bias, head, queries->position[q]);
    const long step = n > 1 ? 16 : 8;  // several queries have more sums to put down and pick up
    for (long first = 0; first < count; first += step)
        for (long head = 0; head < heads; head++)
            mix_values(n, queries, rows + count, first, MIN(first + step, count), head, head_width, vectors,
                       scores[head]);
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
        Keys keys = keys_of(view, first, memory, width);
        Keys next = keys_of(view, MIN(after, count - 1), memory, width);
        // Nearly every model has heads of one of these widths, and constants unroll the loops.
#define ATTEND(n, head_width) attend(n, &queries, keys, next, module, head_width, bias)
        if (head_width == 64) n > 1 ? ATTEND(TOGETHER, 64) : ATTEND(1, 64);
        else if (head_width == 48) n > 1 ? ATTEND(TOGETHER, 48) : ATTEND(1, 48);
        else if (head_width == 32) n > 1 ? ATTEND(TOGETHER, 32) : ATTEND(1, 32);
        else ATTEND(TOGETHER, head_width);
    }
}
