#!/usr/bin/env python
from ccqa_site.cli import main

if __name__ == "__main__":
    main()
