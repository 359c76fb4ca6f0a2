// The output layer, softmax and top-k in one pass, so that logits never go to memory.
#include "product.h"

#define MAX_BEST 16
#define SHARDS 8  // fixed, so that sums do not depend on the number of threads

// What a row has seen of one shard of the vocabulary.
typedef struct {
    vec mass;                // the sum of e^(logit - logits[0])
    float logits[MAX_BEST];  // descending
    int32_t tokens[MAX_BEST];
} Leaders;

INLINE void clear(Leaders *leaders) {
    *leaders = (Leaders){0};
    for (int i = 0; i < MAX_BEST; i++) leaders->logits[i] = -1e30f;
}

// Of equal logits the earlier token wins.
INLINE void offer(Leaders *leaders, long best, float logit, long token) {
    if (!(logit > leaders->logits[best - 1])) return;
    long place = best - 1;
    for (; place > 0 && logit > leaders->logits[place - 1]; place--) {
        leaders->logits[place] = leaders->logits[place - 1];
        leaders->tokens[place] = leaders->tokens[place - 1];
    }
    leaders->logits[place] = logit;
    leaders->tokens[place] = token;
}

INLINE void observe(Leaders *leaders, long best, const vec *logits, long first_token) {
    float old_top = leaders->logits[0];
    EACH_VECTOR EACH_BIT(lane, lanes_above(logits[v], leaders->logits[best - 1]))
        offer(leaders, best, logits[v][lane], first_token + v * LANES + lane);
    float top = leaders->logits[0];
    if (top != old_top) leaders->mass *= exp_negative(splat(old_top - top));
    EACH_VECTOR leaders->mass += exp_negative(logits[v] - top);
}

static void scan(const Rows *rows, long block, const Matrix *matrix, long panel,
                 const uint64_t *ban_bits, Leaders *leaders, long best) {
    for (long first = block; first < MIN(rows->count, block + BLOCK_ROWS); first += TILE_ROWS) {
        vec tile[TILE_ROWS][TILE_VECTORS] __attribute__((aligned(64)));
        multiply_tile(rows, first, matrix, panel, tile);
        for (long row = first; row < MIN(rows->count, first + TILE_ROWS); row++) {
            vec *logits = tile[row - first];
            EACH_BIT(column, ban_bits[row]) ((float *)logits)[column] = -INFINITY;
            observe(leaders + row, best, logits, panel * PANEL);
        }
    }
}

static void merge(const Leaders *shards, long stride, long best, float *log_probabilities,
                  int64_t *tokens) {
    Leaders all;
    clear(&all);
    for (const Leaders *shard = shards; shard < shards + SHARDS * stride; shard += stride)
        for (long i = 0; i < best; i++) offer(&all, best, shard->logits[i], shard->tokens[i]);
    for (const Leaders *shard = shards; shard < shards + SHARDS * stride; shard += stride)
        all.mass += shard->mass * exp_negative(splat(shard->logits[0] - all.logits[0]));
    float log_mass = logf(sum_of(all.mass));
    for (long i = 0; i < best; i++) {
        int found = all.logits[i] > -1e30f;
        log_probabilities[i] = found ? all.logits[i] - all.logits[0] - log_mass : -INFINITY;
        tokens[i] = all.tokens[i];
    }
}

// `banned` is [count][max_banned], padded with -1. Both outputs are [count][best].
int best_tokens(const Matrix *matrix, const float *x, long count, const int32_t *banned,
                long max_banned, long best, float *log_probabilities, int64_t *tokens,
                long threads) {
    long depth = matrix->depth, panels = CEIL_DIV(matrix->columns, PANEL);
    void *row_memory = malloc(rows_bytes(count, depth));
    Rows rows = make_rows(row_memory, count);
    Leaders *leaders = malloc(SHARDS * count * sizeof(Leaders));
    uint64_t *ban_bits = calloc(count * panels, sizeof(uint64_t));  // a word for each panel
    int failed = best > MAX_BEST || !leaders || !ban_bits || !row_memory;

#pragma omp parallel num_threads(threads)
    if (!failed) {
#pragma omp for
        for (long row = 0; row < count; row++) {
            quantize_row(&rows, row, x + row * depth, depth);
            for (long shard = 0; shard < SHARDS; shard++) clear(leaders + shard * count + row);
            for (long i = 0, token; i < max_banned; i++)
                if ((token = banned[row * max_banned + i]) >= 0)
                    ban_bits[token / PANEL * count + row] |= 1ull << token % PANEL;
        }

#pragma omp for collapse(2) schedule(dynamic)
        for (long block = 0; block < count; block += BLOCK_ROWS)
            for (long shard = 0; shard < SHARDS; shard++)
                for (long p = panels * shard / SHARDS; p < panels * (shard + 1) / SHARDS; p++)
                    scan(&rows, block, matrix, p, ban_bits + p * count, leaders + shard * count, best);

#pragma omp for nowait
        for (long row = 0; row < count; row++)
            merge(leaders + row, count, best, log_probabilities + row * best, tokens + row * best);
    }
    free(row_memory);
    free(leaders);
    free(ban_bits);
    return failed;
}
