from ccqa_site import environment as env

CCQA_MAX_CONTEXT = env.integer("CCQA_MAX_CONTEXT", 32_768, minimum=512)
CCQA_THREADS = env.integer("CCQA_THREADS", 0)
CCQA_GPU_LAYERS = env.integer("CCQA_GPU_LAYERS", -1, minimum=-1)
CCQA_KEEP_MB = env.integer("CCQA_KEEP_MB", 2048)
