"""Bytes to text, tables in and out, and writing a file whole or not at all."""
