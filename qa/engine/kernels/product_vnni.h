// The steps of product.c with AVX-512 VNNI. As in llama.cpp, the inputs are rounded to 8 bits in each block.

enum { LANES = 16, VECTORS = 2, TOKENS = 6 };
typedef __m512 Sums;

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

INLINE void multiply_tile(Sums sums[TOKENS][VECTORS], const Weights *weights, const Input *inputs, int64_t blocks,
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

INLINE void store(float *out, Sums sums, int skipped) { _mm512_mask_storeu_ps(out, 0xFFFFu << skipped, sums); }
