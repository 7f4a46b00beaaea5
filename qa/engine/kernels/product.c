// Q8_0 weights times a batch, with AVX-512 VNNI. As in llama.cpp, both sides are in blocks of 32 bytes, each with a
// scale. But here each lane of a vector is another row of the weights, so that no sum is taken across lanes.

#include <math.h>

#include "kernels.h"

#ifdef __AVX512VNNI__

enum { BLOCK = 32, LANES = 16, VECTORS = 2, ROWS = LANES * VECTORS, TOKENS = 6 };

typedef struct {
    uint16_t scale;
    int8_t values[BLOCK];
} Stored;

// A block of 16 rows, four bytes of each in a vector. VNNI takes one side unsigned, so 128 is added to these.
typedef struct {
    __m512i fours[BLOCK / 4];
    __m512 scales;
} Weights;

// A block of one token. Its sum starts at `offset`, which takes those 128 out again.
typedef struct {
    int32_t fours[BLOCK / 4];
    int32_t offset;
    float scale;
} Input;

bool can_multiply(const Tensor *step) {
    const Tensor *weights = step->src[0], *inputs = step->src[1];
    bool types = weights->type == Q8_0 && inputs->type == F32 && step->type == F32;
    bool flat = step->ne[2] * step->ne[3] == 1 && inputs->nb[0] == sizeof(float);
    bool has_hint = step->op_params[1];
    // For one token, laying the weights out costs more than it saves.
    return types && flat && !has_hint && weights->buffer && weights->ne[1] >= LANES && inputs->ne[1] > 1;
}

INLINE void quantise(Input *out, const float *values) {
    __m512 low = _mm512_loadu_ps(values), high = _mm512_loadu_ps(values + LANES);
    float largest = _mm512_reduce_max_ps(_mm512_max_ps(_mm512_abs_ps(low), _mm512_abs_ps(high)));
    __m512 factor = _mm512_set1_ps(largest > 1e-30f ? 127 / largest : 0);
    __m512i first = _mm512_cvtps_epi32(low * factor), second = _mm512_cvtps_epi32(high * factor);
    _mm_storeu_si128((__m128i *)out->fours, _mm512_cvtsepi32_epi8(first));
    _mm_storeu_si128((__m128i *)out->fours + 1, _mm512_cvtsepi32_epi8(second));
    out->offset = -128 * _mm512_reduce_add_epi32(_mm512_add_epi32(first, second));
    // A NaN would otherwise be rounded to a number, and a broken model would seem to answer.
    out->scale = _mm512_cmp_ps_mask(low, high, _CMP_UNORD_Q) ? NAN : largest / 127;
}

// The file is left as it is, mapped and shared between workers, so rows are laid out anew for each batch.
INLINE void lay_out(Weights *out, const char *block, size_t row_bytes) {
    const __m512i first = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 8, 24, 9, 25, 10, 26, 11, 27);
    const __m512i second = _mm512_add_epi32(first, _mm512_set1_epi32(4));
    __m512i now[8], next[8];
    uint16_t scales[LANES];
    UNROLLED (int row = 0; row < 8; row++) {
        const Stored *low = (const Stored *)(block + row * row_bytes);
        const Stored *high = (const Stored *)(block + (row + 8) * row_bytes);
        now[row] = _mm512_castsi256_si512(_mm256_loadu_si256((const __m256i *)low->values));
        now[row] = _mm512_inserti64x4(now[row], _mm256_loadu_si256((const __m256i *)high->values), 1);
        scales[row] = low->scale, scales[row + 8] = high->scale;
    }
    // Three perfect shuffles transpose eight by eight, in each half of the vectors.
    UNROLLED (int round = 0; round < 3; round++) {
        UNROLLED (int i = 0; i < 4; i++) {
            next[2 * i] = _mm512_permutex2var_epi32(now[i], first, now[i + 4]);
            next[2 * i + 1] = _mm512_permutex2var_epi32(now[i], second, now[i + 4]);
        }
        UNROLLED (int i = 0; i < 8; i++) now[i] = next[i];
    }
    UNROLLED (int i = 0; i < 8; i++) out->fours[i] = _mm512_xor_si512(now[i], _mm512_set1_epi8(-128));
    out->scales = _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)scales));
}

// Meanwhile `lines` cache lines for each block are fetched from `coming`, the rows that are next.
INLINE void multiply_tile(__m512 sums[TOKENS][VECTORS], const Weights *weights, const Input *inputs, int64_t blocks,
                          const char *coming, int lines, const int tokens) {
    __m512 totals[TOKENS][VECTORS] = {0};
    for (int64_t block = 0; block < blocks; block++, weights += VECTORS, inputs += TOKENS) {
        for (int line = 0; line < lines; line++, coming += 64) _mm_prefetch(coming, _MM_HINT_T1);
        __m512i whole[TOKENS][VECTORS];
        UNROLLED (int t = 0; t < tokens; t++)
            UNROLLED (int v = 0; v < VECTORS; v++) whole[t][v] = _mm512_set1_epi32(inputs[t].offset);
        UNROLLED (int i = 0; i < BLOCK / 4; i++)
            UNROLLED (int t = 0; t < tokens; t++) {
                __m512i four = _mm512_set1_epi32(inputs[t].fours[i]);
                UNROLLED (int v = 0; v < VECTORS; v++) {
                    // GCC copies the sum to and fro around the intrinsic, and runs out of registers.
                    __asm__("vpdpbusd %2, %1, %0" : "+v"(whole[t][v]) : "v"(weights[v].fours[i]), "v"(four));
                }
            }
        UNROLLED (int t = 0; t < tokens; t++)
            UNROLLED (int v = 0; v < VECTORS; v++) {
                __m512 scale = weights[v].scales * inputs[t].scale;
                totals[t][v] = _mm512_fmadd_ps(_mm512_cvtepi32_ps(whole[t][v]), scale, totals[t][v]);
            }
    }
    UNROLLED (int t = 0; t < tokens; t++)
        UNROLLED (int v = 0; v < VECTORS; v++) sums[t][v] = totals[t][v];
}

void multiply(Tensor *step, int thread, int threads, Hook *hook) {
    const Tensor *stored = step->src[0], *batch = step->src[1];
    const int64_t rows = stored->ne[1], tokens = batch->ne[1], blocks = stored->ne[0] / BLOCK;
    const int64_t tiles = CEIL_DIV(tokens, TOKENS), panels = rows / ROWS + (rows % ROWS > 0);
    const int64_t first = panels * thread / threads, last = panels * (thread + 1) / threads;
    if (first == last) return;
    Weights *weights = scratch(hook, thread, blocks * (VECTORS * sizeof(Weights) + tiles * TOKENS * sizeof(Input)));
    if (!weights) return;

    // Threads cannot wait for each other within a step, so each quantises the whole batch.
    Input *inputs = (Input *)(weights + blocks * VECTORS);
    for (int64_t token = 0; token < tokens; token++) {
        const float *values = (const float *)(batch->data + token * batch->nb[1]);
        Input *own = inputs + token / TOKENS * blocks * TOKENS + token % TOKENS;
        for (int64_t block = 0; block < blocks; block++) quantise(own + block * TOKENS, values + block * BLOCK);
    }

    const int lines = CEIL_DIV(ROWS * sizeof(Stored) / 64, tiles);
    for (int64_t panel = first; panel < last; panel++) {
        // The last vectors of an uneven matrix end at its last row, and their first rows are not written again.
        int64_t starts[VECTORS];
        __mmask16 fresh[VECTORS];
        for (int v = 0; v < VECTORS; v++) {
            int64_t wanted = panel * ROWS + v * LANES;
            starts[v] = MIN(wanted, rows - LANES);
            fresh[v] = 0xFFFFu << MIN(wanted - starts[v], LANES);
            const char *row = stored->data + starts[v] * stored->nb[1];
            for (int64_t block = 0; block < blocks; block++)
                lay_out(weights + block * VECTORS + v, row + block * sizeof(Stored), stored->nb[1]);
        }
        const char *coming = stored->data + MIN(panel + 1, panels - 1) * ROWS * stored->nb[1];
        for (int64_t tile = 0; tile < tiles; tile++, coming += 64 * lines * blocks) {
            __m512 sums[TOKENS][VECTORS];
            const int count = MIN(tokens - tile * TOKENS, TOKENS);
#define WITH(n) case n: multiply_tile(sums, weights, inputs + tile * blocks * TOKENS, blocks, coming, lines, n); break
            switch (count) { WITH(1); WITH(2); WITH(3); WITH(4); WITH(5); WITH(6); }
            for (int t = 0; t < count; t++) {
                float *out = (float *)(step->data + (tile * TOKENS + t) * step->nb[1]);
                for (int v = 0; v < VECTORS; v++) _mm512_mask_storeu_ps(out + starts[v], fresh[v], sums[t][v]);
            }
        }
    }
}

#endif
