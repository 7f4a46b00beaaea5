"""Reading, scoring and quoting with llama.cpp. Only `bindings` imports it, and nothing here imports Django."""
