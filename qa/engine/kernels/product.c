// Q8_0 weights times a batch. As in llama.cpp, both sides are in blocks of 32 whole numbers, each with a scale.
// But here each lane of a vector is another row of the weights, so that no sum is taken across lanes.

#include <math.h>
#include <string.h>

#include "kernels.h"

enum { BLOCK = 32 };

typedef struct {
    uint16_t scale;
    int8_t values[BLOCK];
} Stored;

#ifdef __AVX512VNNI__
#include "product_vnni.h"
#else
#include "product_avx2.h"
#endif

enum { ROWS = LANES * VECTORS };

bool can_multiply(const Tensor *step) {
    const Tensor *weights = step->src[0], *inputs = step->src[1];
    bool types = weights->type == Q8_0 && inputs->type == F32 && step->type == F32;
    bool flat = step->ne[2] * step->ne[3] == 1 && inputs->nb[0] == sizeof(float);
    bool has_hint = step->op_params[1];
    // For one token, laying the weights out costs more than it saves.
    return types && flat && !has_hint && weights->buffer && weights->ne[1] >= LANES && inputs->ne[1] > 1;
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
        int skipped[VECTORS];
        for (int v = 0; v < VECTORS; v++) {
            int64_t wanted = panel * ROWS + v * LANES;
            starts[v] = MIN(wanted, rows - LANES);
            skipped[v] = MIN(wanted - starts[v], LANES);
            // The file is left as it is, mapped and shared between workers, so rows are laid out anew for each batch.
            const char *row = stored->data + starts[v] * stored->nb[1];
            for (int64_t block = 0; block < blocks; block++)
                lay_out(weights + block * VECTORS + v, row + block * sizeof(Stored), stored->nb[1]);
        }
        // During each tile, `lines` cache lines of the next rows are fetched for each block.
        const char *coming = stored->data + MIN(panel + 1, panels - 1) * ROWS * stored->nb[1];
        for (int64_t tile = 0; tile < tiles; tile++, coming += 64 * lines * blocks) {
            Sums sums[TOKENS][VECTORS];
            const int count = MIN(tokens - tile * TOKENS, TOKENS);
#define WITH(n) case n: multiply_tile(sums, weights, inputs + tile * blocks * TOKENS, blocks, coming, lines, n); break
            switch (count) { WITH(1); WITH(2); WITH(3); WITH(4); WITH(5); WITH(6); }
            for (int t = 0; t < count; t++) {
                float *out = (float *)(step->data + (tile * TOKENS + t) * step->nb[1]);
                for (int v = 0; v < VECTORS; v++) store(out + starts[v], sums[t][v], skipped[v]);
            }
        }
    }
}
