"""Errors, small files and schemas, which every layer uses."""
