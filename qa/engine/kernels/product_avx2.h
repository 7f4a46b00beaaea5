// The steps of product.c with AVX2. Its product of bytes can overflow, and mending that costs as much as taking both
// sides in 16 bits. So the inputs keep 16 bits in each block, where llama.cpp keeps 8.

enum { LANES = 8, VECTORS = 2, TOKENS = 6, PAIRS = BLOCK / 2 };
typedef __m256 Sums;

// A block of 8 rows, two values of each in a vector. Of four values, the first is paired with the third.
typedef struct {
    __m256i pairs[PAIRS];
    __m256 scales;
} Weights;

// A block of one token, in the same order.
typedef struct {
    int32_t pairs[PAIRS];
    float scale;
} Input;

INLINE void quantise(Input *out, const float *values) {
    // Without their signs, floats are in the order of their bits, and a NaN is the largest. So it spoils the scale.
    __m256i bits = {0};
    for (int i = 0; i < BLOCK; i += LANES)
        bits = _mm256_max_epi32(bits, _mm256_loadu_si256((const __m256i *)(values + i)) & _mm256_set1_epi32(INT32_MAX));
    bits = _mm256_max_epi32(bits, _mm256_permute2x128_si256(bits, bits, 1));
    bits = _mm256_max_epi32(bits, _mm256_shuffle_epi32(bits, 0x4E));
    const float largest = _mm256_castsi256_ps(_mm256_max_epi32(bits, _mm256_shuffle_epi32(bits, 0xB1)))[0];
    const float factor = largest > 1e-30f ? INT16_MAX / largest : 0;
    for (int i = 0; i < BLOCK; i += 2 * LANES) {
        __m256i low = _mm256_cvtps_epi32(_mm256_loadu_ps(values + i) * factor);
        __m256i high = _mm256_cvtps_epi32(_mm256_loadu_ps(values + i + LANES) * factor);
        __m256i both = _mm256_permute4x64_epi64(_mm256_packs_epi32(low, high), 0xD8);
        both = _mm256_shufflehi_epi16(_mm256_shufflelo_epi16(both, 0xD8), 0xD8);
        _mm256_storeu_si256((__m256i *)(out->pairs + i / 2), both);
    }
    out->scale = largest / INT16_MAX;
}

INLINE void lay_out(Weights *out, const char *block, size_t row_bytes) {
    const Stored *rows[LANES];
    __v8hi scales;
    UNROLLED (int row = 0; row < LANES; row++) {
        rows[row] = (const Stored *)(block + row * row_bytes);
        scales[row] = rows[row]->scale;
    }
    out->scales = _mm256_cvtph_ps((__m128i)scales);
    UNROLLED (int half = 0; half < 2; half++) {
        __m256i now[4], next[4];
        UNROLLED (int row = 0; row < 4; row++)
            now[row] = _mm256_set_m128i(_mm_loadu_si128((const __m128i *)rows[row + 4]->values + half),
                                        _mm_loadu_si128((const __m128i *)rows[row]->values + half));
        // Two perfect shuffles transpose four by four, in each half of the vectors.
        UNROLLED (int round = 0; round < 2; round++) {
            UNROLLED (int i = 0; i < 2; i++) {
                next[2 * i] = _mm256_unpacklo_epi32(now[i], now[i + 2]);
                next[2 * i + 1] = _mm256_unpackhi_epi32(now[i], now[i + 2]);
            }
            UNROLLED (int i = 0; i < 4; i++) now[i] = next[i];
        }
        UNROLLED (int i = 0; i < 4; i++) {
            out->pairs[8 * half + 2 * i] = _mm256_srai_epi16(_mm256_slli_epi16(now[i], 8), 8);
            out->pairs[8 * half + 2 * i + 1] = _mm256_srai_epi16(now[i], 8);
        }
    }
}

INLINE void multiply_tile(Sums sums[TOKENS][VECTORS], const Weights *weights, const Input *inputs, int64_t blocks,
                          const char *coming, int lines, const int tokens) {
    memset(sums, 0, tokens * sizeof sums[0]);
    for (int64_t block = 0; block < blocks; block++, weights += VECTORS, inputs += TOKENS) {
        for (int line = 0; line < lines; line++, coming += 64) _mm_prefetch(coming, _MM_HINT_T1);
        __m256i whole[TOKENS][VECTORS];
        UNROLLED (int i = 0; i < PAIRS; i++) {
            // The empty assembly keeps each in a register. Else GCC loads these for every token, and puts off the sums.
            __m256i rows[VECTORS] = {weights[0].pairs[i], weights[1].pairs[i]};
            __asm__("" : "+x"(rows[0]), "+x"(rows[1]));
            UNROLLED (int t = 0; t < tokens; t++) {
                __m256i pair = _mm256_set1_epi32(inputs[t].pairs[i]);
                UNROLLED (int v = 0; v < VECTORS; v++) {
                    __m256i product = _mm256_madd_epi16(rows[v], pair);
                    whole[t][v] = i ? _mm256_add_epi32(whole[t][v], product) : product;
                    __asm__ volatile("" : "+x"(whole[t][v]));
                }
            }
        }
        UNROLLED (int t = 0; t < tokens; t++)
            UNROLLED (int v = 0; v < VECTORS; v++)
                sums[t][v] += _mm256_cvtepi32_ps(whole[t][v]) * (weights[v].scales * inputs[t].scale);
    }
}

INLINE void store(float *out, Sums sums, int skipped) {
    if (!skipped) return _mm256_storeu_ps(out, sums);
    for (int lane = skipped; lane < LANES; lane++) out[lane] = sums[lane];
}
