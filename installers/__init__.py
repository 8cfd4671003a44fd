"""Builds a self-contained app and its installer. Run `python3 run.py installer`."""
