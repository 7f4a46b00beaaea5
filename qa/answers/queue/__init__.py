"""Questions on their way to a worker, and the worker that takes them."""
