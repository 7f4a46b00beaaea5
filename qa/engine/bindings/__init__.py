"""Every call into llama.cpp. Its C interface moves between releases, so it is kept to this package."""
