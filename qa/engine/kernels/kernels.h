// What the kernels share. Each runs on llama.cpp's own threads, in place of one step of its graph.

#include <immintrin.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
#define INLINE static inline __attribute__((always_inline))
// The sums of a tile stay in registers only if the loops over it are unrolled.
#define UNROLLED _Pragma("GCC unroll 16") for

enum { F32 = 0, F16 = 1, Q8_0 = 8 };

// `struct ggml_tensor`, of ggml.h. Its size is compared with llama.cpp's when the library is loaded.
typedef struct Tensor {
    int type;
    void *buffer;
    int64_t ne[4];
    size_t nb[4];
    int op;
    int32_t op_params[16];
    int32_t flags;
    struct Tensor *src[10];
    struct Tensor *view_src;
    size_t view_offs;
    char *data;
    char name[64];
    void *extra;
    char padding[8];
} Tensor;

// One for each llama.cpp context.
typedef struct Hook Hook;

// The parameters of ggml's custom step, and after them what a kernel needs of the step that it replaces.
typedef struct {
    void (*kernel)(Tensor *step, int thread, int threads, Hook *hook);
    int threads;
    Hook *hook;
    float scale;
} Custom;

// A thread's own memory, aligned to 64 bytes. If there is none, it is NULL and the decode fails.
void *scratch(Hook *hook, int thread, size_t size);

bool can_attend(const Tensor *step);
void attend(Tensor *step, int thread, int threads, Hook *hook);

bool can_multiply(const Tensor *step);
void multiply(Tensor *step, int thread, int threads, Hook *hook);
