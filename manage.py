#!/usr/bin/env python
from entree.cli import main

if __name__ == "__main__":
    main()
