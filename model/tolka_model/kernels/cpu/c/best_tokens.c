#include "best_tokens.h"

#define MOST_WANTED 16
#define MOST_ROWS 66     // whose rough logits are held at once
#define BUCKETS 1024     // of tokens, by their number
#define NO_LOGIT 0xfbff  // the lowest float16, -65504
#define AHEAD 8          // candidates whose weights are on their way from memory
#define MOST_PENDING 512 // candidates that are listed before they are scored

// The best of a row's candidates so far.
typedef struct {
    vec mass;                   // the sum over all candidates of e^(logit - logits[0])
    float logits[MOST_WANTED];  // descending
    int32_t tokens[MOST_WANTED];
    long count;
} Leaders;

// Of equal logits the earlier offer wins.
INLINE void offer(Leaders *leaders, float logit, long token) {
    long place = leaders->count - 1;
    if (!(logit > leaders->logits[place])) return;
    for (; place > 0 && logit > leaders->logits[place - 1]; place--) {
        leaders->logits[place] = leaders->logits[place - 1];
        leaders->tokens[place] = leaders->tokens[place - 1];
    }
    leaders->logits[place] = logit;
    leaders->tokens[place] = token;
}

// The first LANES of `count` candidates. The weights of those after them are fetched meanwhile.
static void rescore(const Output *output, const float *x, const int32_t *tokens, long count,
                    Leaders *leaders) {
    long width = output->width;
    const half *rows[LANES + AHEAD];
    for (int i = 0; i < LANES + AHEAD; i++) rows[i] = output->weights + tokens[MIN(i, count - 1)] * width;
    vec logits, sums[LANES] = {0};
    UNROLL for (int first = 0; first < LANES; first += 4)
        for (long k = 0; k < width; k += LANES)
            UNROLL for (int i = first; i < first + 4; i++) {
                __builtin_prefetch(rows[i + AHEAD] + k);
                sums[i] += load(x + k, width - k) * load_half(rows[i] + k, width - k);
            }
    for (int i = 0; i < LANES; i++) logits[i] = i < count ? output->bias[tokens[i]] : -INFINITY;
    logits += sums_of(sums) * output->weights_scale;

    float old_top = leaders->logits[0];
    EACH_BIT(lane, lanes_above(logits, leaders->logits[leaders->count - 1]))
        offer(leaders, logits[lane], tokens[lane]);
    float top = leaders->logits[0];
    leaders->mass = leaders->mass * exp_negative(splat(old_top - top)) + exp_negative(logits - top);
}

// A limit that at least `wanted` logits exceed, and seldom many more. It is found by bisection
// among the largest logits of each bucket, which are far fewer.
static float find_limit(const half *logits, long count, long wanted) {
    enum { VECTORS = BUCKETS / LANES };
    vec largest[VECTORS] __attribute__((aligned(64))), top = splat(-INFINITY);
    for (long v = 0; v < VECTORS; v++) largest[v] = top;
    for (unsigned long v = 0; v < count / LANES; v += TILE_VECTORS) {
        for (int k = 0; k < PANEL; k += 32) __builtin_prefetch(logits + v * LANES + k + 2048);
        UNROLL for (int i = 0; i < TILE_VECTORS; i++)
            largest[v % VECTORS + i] = vec_max(widen(logits + (v + i) * LANES), largest[v % VECTORS + i]);
    }
    for (long v = 0; v < VECTORS; v++) top = vec_max(top, largest[v]);

    float low = -65000, high = max_of(top);  // `low` stays above NO_LOGIT
    for (int round = 0; round < 32 && high > low; round++) {
        float middle = MAX((low + high) / 2, high - (8 << round / 2));  // most limits are near the top
        long above = 0;
        for (long v = 0; v < VECTORS; v++) above += __builtin_popcount(lanes_above(largest[v], middle));
        if (above < wanted) high = middle;
        else low = middle;
        if (above >= wanted && above <= wanted + wanted / 16) break;
    }
    return low;
}

// e^x for x <= 0, written straight into a float's bits (Schraudolph, 1999). It is within 4%, and
// right on average.
INLINE vec rough_exp(vec x) {
    vec exponent = vec_max(splat(-60), x) * (0x1p23f * 1.44269504f) + 0x1p23f * (127 - 0.0575f);
    return (vec)__builtin_convertvector(exponent, ivec);
}

static float dot(const float *a, const float *b, long count) {
    vec sum = {0};
    for (long k = 0; k < count; k += LANES) sum += load(a + k, count - k) * load(b + k, count - k);
    return sum_of(sum);
}

static void rank_row(const Output *output, const float *x, const half *rough, long wanted,
                     float *log_probabilities, int64_t *tokens) {
    Leaders leaders = {.count = wanted};
    for (long i = 0; i < wanted; i++) leaders.logits[i] = -INFINITY;
    long columns = output->rough.columns, pending = 0;
    float limit = find_limit(rough, columns, output->candidates);
    int32_t candidates[MOST_PENDING + 64];
    vec others = {0};  // the sum of e^(logit - limit)
    for (long first = 0; first < columns; first += 64) {
        uint64_t above = 0;
        UNROLL for (long k = 0; k < 64; k += LANES) {
            if (PANEL < 64 && first + k >= columns) break;
            vec logits = widen(rough + first + k);
            others += choose(logits > limit, splat(0), rough_exp(logits - limit));
            above |= (uint64_t)lanes_above(logits, limit) << k;
        }
        pending += list_bits(candidates + pending, above, first, 2);
        if (pending < MOST_PENDING && first + 64 < columns) continue;
        for (long i = 0; i < pending; i++) __builtin_prefetch(output->bias + candidates[i]);
        for (long i = 0; i < pending; i += LANES) rescore(output, x, candidates + i, pending - i, &leaders);
        pending = 0;
    }

    if (output->projection.columns) limit += dot(x, output->mean_weights, output->width);
    float top = leaders.logits[0];
    float log_mass = logf(sum_of(leaders.mass) + sum_of(others) * expf(MIN(limit - top, 60)));
    for (long i = 0; i < wanted; i++) {
        int found = leaders.logits[i] > -INFINITY;
        log_probabilities[i] = found ? leaders.logits[i] - top - log_mass : -INFINITY;
        tokens[i] = leaders.tokens[i];
    }
}

long output_scratch_bytes(const Output *output, long count) {
    long rows = MIN(count, MOST_ROWS);
    long row_bytes = output->rough.columns * sizeof(half) + output->projection.columns * sizeof(float);
    return rows * row_bytes + rows_bytes(rows, output->width);
}

// Every thread of a team calls it. Leaves [count][rough.columns] logits at the start of `scratch`.
static void score_roughly(const Output *output, const float *x, long count, half *scratch) {
    float *projected = (float *)(scratch + count * output->rough.columns);
    Rows rows = make_rows(projected + count * output->projection.columns, count);
    quantize(&rows, NULL, x, output->width);
    if (output->projection.columns) {
        linear(&rows, &output->projection, (Sink){SET, projected});
        quantize(&rows, NULL, projected, output->projection.columns);
    }
    linear(&rows, &output->rough, (Sink){TO_MEMORY, .memory = scratch});
}

void best_tokens(const Output *output, const float *x, long count, const int32_t *banned,
                 long max_banned, long wanted, float *log_probabilities, int64_t *tokens,
                 char *scratch, long threads) {
    long blocks = CEIL_DIV(count, MOST_ROWS), width = output->width;
#pragma omp parallel num_threads(threads)
    for (long block = 0; block < blocks; block++) {
        long first = count * block / blocks, end = count * (block + 1) / blocks;
        score_roughly(output, x + first * width, end - first, (half *)scratch);
#pragma omp for
        for (long row = first; row < end; row++) {
            half *rough = (half *)scratch + (row - first) * output->rough.columns;
            for (long i = 0, token; i < max_banned; i++)
                if ((token = banned[row * max_banned + i]) >= 0) rough[token] = NO_LOGIT;
            rank_row(output, x + row * width, rough, wanted, log_probabilities + row * wanted,
                     tokens + row * wanted);
        }
    }
}
