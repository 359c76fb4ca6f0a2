// The output layer, softmax and top-k in one pass, so that logits never go to memory.
//
// Rounding hurts most in this layer, where it decides between close tokens. So int8 only picks
// the finalists, and they are scored again with unrounded states and 16-bit weights.
#include "product.h"

// Both are fixed, so that an answer depends neither on the batch nor on the number of threads.
#define FINALISTS 16
#define SHARDS 8

#define NO_LOGIT -1e30f

// What a row has seen of one shard of the vocabulary.
typedef struct {
    vec mass;                 // the sum of e^(logit - logits[0])
    float logits[FINALISTS];  // descending
    int32_t tokens[FINALISTS];
} Leaders;

INLINE void clear(Leaders *leaders) {
    *leaders = (Leaders){0};
    for (int i = 0; i < FINALISTS; i++) leaders->logits[i] = NO_LOGIT;
}

// Of equal logits the earlier offer wins.
INLINE void offer(Leaders *leaders, float logit, long token) {
    long place = FINALISTS - 1;
    if (!(logit > leaders->logits[place])) return;
    for (; place > 0 && logit > leaders->logits[place - 1]; place--) {
        leaders->logits[place] = leaders->logits[place - 1];
        leaders->tokens[place] = leaders->tokens[place - 1];
    }
    leaders->logits[place] = logit;
    leaders->tokens[place] = token;
}

INLINE void observe(Leaders *leaders, const vec *logits, long first_token) {
    float old_top = leaders->logits[0];
    EACH_VECTOR EACH_BIT(lane, lanes_above(logits[v], leaders->logits[FINALISTS - 1]))
        offer(leaders, logits[v][lane], first_token + v * LANES + lane);
    float top = leaders->logits[0];
    if (top != old_top) leaders->mass *= exp_negative(splat(old_top - top));
    EACH_VECTOR leaders->mass += exp_negative(logits[v] - top);
}

static void scan(const Rows *rows, long block, const Matrix *matrix, long panel,
                 const uint64_t *ban_bits, Leaders *leaders) {
    for (long first = block; first < MIN(rows->count, block + BLOCK_ROWS); first += TILE_ROWS) {
        vec tile[TILE_ROWS][TILE_VECTORS] __attribute__((aligned(64)));
        multiply_tile(rows, first, matrix, panel, tile);
        for (long row = first; row < MIN(rows->count, first + TILE_ROWS); row++) {
            vec *logits = tile[row - first];
            EACH_BIT(column, ban_bits[row]) ((float *)logits)[column] = -INFINITY;
            observe(leaders + row, logits, panel * PANEL);
        }
    }
}

static Leaders merge(const Leaders *shards, long stride) {
    Leaders all;
    clear(&all);
    for (const Leaders *shard = shards; shard < shards + SHARDS * stride; shard += stride)
        for (long i = 0; i < FINALISTS; i++) offer(&all, shard->logits[i], shard->tokens[i]);
    for (const Leaders *shard = shards; shard < shards + SHARDS * stride; shard += stride)
        all.mass += shard->mass * exp_negative(splat(shard->logits[0] - all.logits[0]));
    return all;
}

static void rescore(const Leaders *rough, const float *x, const Matrix *matrix, const half *weights,
                    long wanted, float *log_probabilities, int64_t *tokens) {
    long depth = matrix->depth;
    Leaders exact;
    clear(&exact);
    float others = sum_of(rough->mass);  // what is left of it without the finalists
    for (long i = 0; i < FINALISTS && rough->logits[i] > NO_LOGIT; i++) {
        long token = rough->tokens[i];
        vec sum = {0};
        for (long k = 0; k < depth; k += LANES)
            sum += load(x + k, depth - k) * load_half(weights + token * depth + k, depth - k);
        offer(&exact, sum_of(sum) + matrix->bias[token], token);
        others -= expf(rough->logits[i] - rough->logits[0]);
    }

    float top = exact.logits[0], mass = MAX(others, 0) * expf(rough->logits[0] - top);
    for (long i = 0; i < FINALISTS; i++) mass += expf(exact.logits[i] - top);
    for (long i = 0; i < wanted; i++) {
        int found = exact.logits[i] > NO_LOGIT;
        log_probabilities[i] = found ? exact.logits[i] - top - logf(mass) : -INFINITY;
        tokens[i] = exact.tokens[i];
    }
}

// `banned` is [count][max_banned], padded with -1. Both outputs are [count][wanted].
// Returns 1 if there is no memory.
int best_tokens(const Matrix *matrix, const half *weights, const float *x, long count,
                const int32_t *banned, long max_banned, long wanted, float *log_probabilities,
                int64_t *tokens, long threads) {
    long depth = matrix->depth, panels = CEIL_DIV(matrix->columns, PANEL);
    long leader_bytes = SHARDS * count * sizeof(Leaders), ban_bytes = panels * count * 8;
    char *memory = calloc(leader_bytes + ban_bytes + rows_bytes(count, depth), 1);
    if (!memory) return 1;
    Leaders *leaders = (Leaders *)memory;                      // [SHARDS][count]
    uint64_t *ban_bits = (uint64_t *)(memory + leader_bytes);  // [panels][count]
    Rows rows = make_rows(memory + leader_bytes + ban_bytes, count);

#pragma omp parallel num_threads(threads)
    {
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
                    scan(&rows, block, matrix, p, ban_bits + p * count, leaders + shard * count);

#pragma omp for nowait
        for (long row = 0; row < count; row++) {
            Leaders rough = merge(leaders + row, count);
            rescore(&rough, x + row * depth, matrix, weights, wanted,
                    log_probabilities + row * wanted, tokens + row * wanted);
        }
    }
    free(memory);
    return 0;
}
