"""Import restaurants, menus and orders from files, and export restaurants.

A file passes through `readers`, `profiles`, `columns`, `importers` and `writing`, as `pipeline`
directs.
"""
