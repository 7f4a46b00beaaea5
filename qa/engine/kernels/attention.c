// Attention over a long record, in single precision, a block of cells at a time with a running softmax.
// A row is one token in one head. Each lane of a vector is another row, of the heads that share a key.

#include <math.h>
#include <string.h>

#include "kernels.h"

#ifdef __AVX512F__
enum { LANES = 16, VECTORS = 4, REGISTERS = 16 };
#define LARGER _mm512_max_ps
#define WIDENED(halves) _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)(halves)))
#else
enum { LANES = 8, VECTORS = 3, REGISTERS = 12 };
#define LARGER _mm256_max_ps
#define WIDENED(halves) _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(halves)))
#endif

enum { CELLS = 64, HIDDEN = 0xFC00 };  // the mask's minus infinity
typedef float Floats __attribute__((vector_size(LANES * 4), may_alias));
typedef int32_t Integers __attribute__((vector_size(LANES * 4)));
#define ALL(value) ((value) - (Floats){0})

// Up to VECTORS vectors of rows that share a key. The arrays are by dimension, and then by row.
typedef struct {
    int64_t head, first_row, rows;
    int vectors;
    Floats *queries, *weighted;
    Floats peak[VECTORS], sum[VECTORS];
} Tile;

// A thread's heads in the next block of a cache. They are fetched during the products, as a cell is too wide for the
// processor to foresee the next.
typedef struct {
    const char *cell, *end;
    size_t at, bytes, by_cell, lines;
} Coming;

// With one mask, and no position bias, cap on the scores, sinks or lists of cells.
bool can_attend(const Tensor *step) {
    for (int i = 0; i < 10; i++)
        if (!step->src[i] != (i >= 4)) return false;
    for (int i = 1; i < 16; i++)
        if (step->op_params[i] && i != 3) return false;  // the third asks for a precision
    const Tensor *queries = step->src[0], *keys = step->src[1], *values = step->src[2], *mask = step->src[3];
    bool types = queries->type == F32 && step->type == F32 && keys->type == F16 && values->type == F16;
    bool one_stream = queries->ne[3] * keys->ne[3] * mask->ne[3] * mask->ne[2] == 1;
    bool even = keys->ne[0] % LANES == 0 && values->ne[0] % LANES == 0 && keys->ne[1] % CELLS == 0;
    return types && mask->type == F16 && one_stream && even && keys->ne[2] == values->ne[2];
}

// For x <= 0, to within 2e-7 of itself. What is under 2^-64 is 0, since subnormal products are slow.
INLINE Floats power_of_two(Floats x) {
    const Floats rounder = ALL(0x1.8p23f), shifted = x + rounder, f = x - (shifted - rounder);
    Floats p = ((1.535336e-4f * f + 1.339887e-3f) * f + 9.618437e-3f) * f + 5.550332e-2f;
    p = ((p * f + 2.402265e-1f) * f + 6.931472e-1f) * f + 1;
    return (Floats)(((Integers)p + ((Integers)shifted << 23)) & ~(x < -64));
}

static Coming coming_in(const Tensor *cache, int64_t start, const Tile *tiles, int64_t count) {
    const size_t bytes = (tiles[count - 1].head - tiles->head) * cache->nb[2] + cache->ne[0] * sizeof(uint16_t);
    const char *first = cache->data + tiles->head * cache->nb[2];
    const char *end = first + MIN(start + CELLS, cache->ne[1]) * cache->nb[1];
    // A product takes about eight steps.
    return (Coming){first + start * cache->nb[1], end, 0, bytes, cache->nb[1], CEIL_DIV(CELLS * bytes / 64, 8 * count)};
}

INLINE void fetch(Coming *coming) {
    for (size_t line = 0; line < coming->lines && coming->cell < coming->end; line++) {
        _mm_prefetch(coming->cell + coming->at, _MM_HINT_T0);
        if ((coming->at += 64) >= coming->bytes) coming->at = 0, coming->cell += coming->by_cell;
    }
}

// out[i] += the sum over k of a[i * by_i + k * by_k] * b[k], where out[i] and b[k] are `vectors` wide.
INLINE void add_product(Floats *out, int64_t count, const float *a, int64_t by_i, int64_t by_k, const Floats *b,
                        int64_t depth, Coming *coming, const int vectors) {
    const int together = 8 * vectors <= REGISTERS ? 8 : 4;
    for (int64_t first = 0; first < count; first += together, out += together * vectors, a += together * by_i) {
        fetch(coming);
        Floats sums[REGISTERS];
        UNROLLED (int i = 0; i < together * vectors; i++) sums[i] = out[i];
        for (int64_t k = 0; k < depth; k++)
            UNROLLED (int i = 0; i < together; i++)
                UNROLLED (int v = 0; v < vectors; v++)
                    sums[i * vectors + v] += a[i * by_i + k * by_k] * b[k * vectors + v];
        UNROLLED (int i = 0; i < together * vectors; i++) out[i] = sums[i];
    }
}

// `scores` holds the mask. All are in bits, as the queries have been scaled so.
INLINE void meet(Tile *tile, Floats *scores, const float *keys, int64_t width, const float *values, int64_t value_width,
                 Coming coming[2], const int vectors) {
    add_product(scores, CELLS, keys, width, 1, tile->queries, width, coming, vectors);
    UNROLLED (int v = 0; v < vectors; v++) {
        Floats peak = tile->peak[v], sum = {0};
        for (int cell = 0; cell < CELLS; cell++) peak = LARGER(peak, scores[cell * vectors + v]);
        for (int cell = 0; cell < CELLS; cell++)
            sum += scores[cell * vectors + v] = power_of_two(scores[cell * vectors + v] - peak);
        const Floats earlier = power_of_two(tile->peak[v] - peak);
        for (int64_t i = 0; i < value_width; i++) tile->weighted[i * vectors + v] *= earlier;
        tile->peak[v] = peak, tile->sum[v] = tile->sum[v] * earlier + sum;
    }
    add_product(tile->weighted, value_width, values, 1, value_width, scores, CELLS, coming + 1, vectors);
}

// Writes the block's mask by cell and row. False if no row sees any of it, as where branches have been dropped.
static bool masked(Floats *scores, const Tile *tile, const Tensor *mask, int64_t group, int64_t start) {
    uint16_t some = 0, other_than_hidden = 0;
    for (int64_t token = tile->first_row / group; token <= (tile->first_row + tile->rows - 1) / group; token++) {
        const uint16_t *bits = (const uint16_t *)(mask->data + token * mask->nb[1]) + start;
        for (int cell = 0; cell < CELLS; cell++) some |= bits[cell], other_than_hidden |= bits[cell] ^ HIDDEN;
    }
    if (!other_than_hidden) return false;
    memset(scores, 0, CELLS * tile->vectors * sizeof(Floats));
    for (int64_t row = 0; some && row < tile->rows; row++) {
        const uint16_t *bits = (const uint16_t *)(mask->data + (tile->first_row + row) / group * mask->nb[1]) + start;
        for (int cell = 0; cell < CELLS; cell++)
            ((float *)scores)[cell * tile->vectors * LANES + row] = _cvtsh_ss(bits[cell]) * (float)M_LOG2E;
    }
    return true;
}

static void widen(float *out, const Tensor *cache, int64_t head, int64_t start) {
    for (int64_t cell = start; cell < start + CELLS; cell++) {
        const uint16_t *halves = (const uint16_t *)(cache->data + cell * cache->nb[1] + head * cache->nb[2]);
        for (int64_t i = 0; i < cache->ne[0]; i += LANES, out += LANES) *(Floats *)out = WIDENED(halves + i);
    }
}

// The place of a tile's row, in a tensor whose tokens and heads are so many bytes apart.
static float *row_in(const Tensor *tensor, size_t by_token, size_t by_head, const Tile *tile, int64_t row,
                     int64_t group) {
    row += tile->first_row;
    return (float *)(tensor->data + row / group * by_token + (tile->head * group + row % group) * by_head);
}

void attend(Tensor *step, int thread, int threads, Hook *hook) {
    const Tensor *queries = step->src[0], *keys = step->src[1], *values = step->src[2], *mask = step->src[3];
    const int64_t width = keys->ne[0], value_width = values->ne[0], heads = keys->ne[2];
    const int64_t group = queries->ne[2] / heads, rows = queries->ne[1] * group, vectors = CEIL_DIV(rows, LANES);
    int64_t a_head = CEIL_DIV(vectors, VECTORS);
    while (a_head < vectors && heads * a_head % threads && heads * a_head < 4 * threads) a_head++;  // even shares
    const int64_t first = heads * a_head * thread / threads, count = heads * a_head * (thread + 1) / threads - first;
    if (!count) return;

    const int64_t widest = CEIL_DIV(vectors, a_head), both = width + value_width;
    const size_t arrays = (CELLS + count * both) * widest * sizeof(Floats) + CELLS * both * sizeof(float);
    Tile *tiles = scratch(hook, thread, count * sizeof(Tile) + arrays);
    if (!tiles) return;
    float *wide_keys = (float *)(tiles + count), *wide_values = wide_keys + CELLS * width;
    Floats *scores = (Floats *)(wide_keys + CELLS * both), *unused = scores + CELLS * widest;

    Custom custom;
    memcpy(&custom, step->op_params, sizeof custom);
    for (Tile *tile = tiles; tile < tiles + count; unused += both * tile++->vectors) {
        const int64_t number = first + (tile - tiles), from = number % a_head * vectors / a_head;
        *tile = (Tile){.head = number / a_head, .first_row = from * LANES, .queries = unused};
        tile->vectors = (number % a_head + 1) * vectors / a_head - from;
        tile->rows = MIN(tile->vectors * LANES, rows - tile->first_row);
        tile->weighted = unused + width * tile->vectors;
        memset(unused, 0, both * tile->vectors * sizeof(Floats));
        for (int v = 0; v < VECTORS; v++) tile->peak[v] = ALL(-1e30f);
        for (int64_t row = 0; row < tile->rows; row++) {
            const float *query = row_in(queries, queries->nb[1], queries->nb[2], tile, row, group);
            for (int64_t i = 0; i < width; i++)
                ((float *)tile->queries)[i * tile->vectors * LANES + row] = query[i] * custom.scale * (float)M_LOG2E;
        }
    }

    // The heads of a cell lie side by side in the cache, so all tiles meet a block before the next is begun.
    for (int64_t start = 0; start < keys->ne[1]; start += CELLS) {
        const int64_t next = start + CELLS;
        Coming coming[] = {coming_in(keys, next, tiles, count), coming_in(values, next, tiles, count)};
        int64_t widened = -1;
        for (Tile *tile = tiles; tile < tiles + count; tile++) {
            if (!masked(scores, tile, mask, group, start)) continue;
            if (widened != tile->head) {
                widened = tile->head;
                widen(wide_keys, keys, widened, start);
                widen(wide_values, values, widened, start);
            }
#define WITH(n) case n: meet(tile, scores, wide_keys, width, wide_values, value_width, coming, MIN(n, VECTORS)); break
            switch (tile->vectors) { WITH(1); WITH(2); WITH(3); WITH(4); }
        }
    }

    for (Tile *tile = tiles; tile < tiles + count; tile++)
        for (int64_t row = 0; row < tile->rows; row++) {
            const float sum = ((float *)tile->sum)[row], *weighted = (float *)tile->weighted + row;
            // An overflow in the cache spoils the whole row, as llama.cpp's next product would round a lone NaN away.
            float factor = sum ? 1 / sum : 0;
            for (int64_t i = 0; i < value_width; i++)
                if (!isfinite(weighted[i * tile->vectors * LANES])) factor = NAN;
            float *out = row_in(step, step->nb[2], step->nb[1], tile, row, group);
            for (int64_t i = 0; i < value_width; i++) out[i] = weighted[i * tile->vectors * LANES] * factor;
        }
}
