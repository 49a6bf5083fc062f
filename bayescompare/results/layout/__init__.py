"""Format 2, as tables of its keys. docs/formats.md describes it to readers in other languages.

The keys here are the format, and never change. To add a field, give it a default in its class and a key here. To rename
one, keep its key and point it at the new attribute with `At`.
"""
