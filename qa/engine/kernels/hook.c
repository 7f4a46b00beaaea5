// llama.cpp shows each step of its graph to a callback before running it. One that we can do becomes a custom step.

#include <stdlib.h>
#include <string.h>

#include "kernels.h"

#define EXPORTED __attribute__((visibility("default")))

struct Hook {
    int product_op, attention_op, custom_op, threads;
    bool (*is_host)(void *buffer);
    int64_t attentions, products;
    _Atomic bool out_of_memory;
    struct {
        void *memory;
        size_t size;
    } scratches[];
};

EXPORTED size_t tensor_size(void) { return sizeof(Tensor); }

EXPORTED Hook *open_hook(int product_op, int attention_op, int custom_op, int threads, bool (*is_host)(void *)) {
    Hook *hook = calloc(1, sizeof(Hook) + threads * sizeof hook->scratches[0]);
    if (hook) *hook = (Hook){.product_op = product_op, attention_op, custom_op, threads, is_host};
    return hook;
}

EXPORTED void close_hook(Hook *hook) {
    for (int thread = 0; thread < hook->threads; thread++) free(hook->scratches[thread].memory);
    free(hook);
}

EXPORTED int64_t attentions_taken(const Hook *hook) { return hook->attentions; }
EXPORTED int64_t products_taken(const Hook *hook) { return hook->products; }
EXPORTED bool ran_out_of_memory(const Hook *hook) { return hook->out_of_memory; }

// False tells llama.cpp not to stop after the step. A graph that is used again keeps its custom steps.
EXPORTED bool take_over(Tensor *step, bool asking, Hook *hook) {
    (void)asking;
    Custom custom = {.threads = hook->threads, .hook = hook};
    if (step->op == hook->attention_op && can_attend(step)) {
        custom.kernel = attend;
        memcpy(&custom.scale, step->op_params, sizeof custom.scale);
        hook->attentions++;
    }
    // Weights that llama.cpp has laid out for kernels of its own, such as AMX's, are not in a host buffer.
    if (step->op == hook->product_op && can_multiply(step) && hook->is_host(step->src[0]->buffer)) {
        custom.kernel = multiply;
        hook->products++;
    }
    if (custom.kernel) {
        step->op = hook->custom_op;
        memcpy(step->op_params, &custom, sizeof custom);
    }
    return false;
}

void *scratch(Hook *hook, int thread, size_t size) {
    __auto_type own = &hook->scratches[thread];
    if (own->size < size) {
        free(own->memory);
        own->memory = aligned_alloc(64, CEIL_DIV(size, 64) * 64);
        own->size = own->memory ? size : 0;
    }
    if (!own->memory) hook->out_of_memory = true;
    return own->memory;
}
