"""One reader a table format. Each yields tables of rows, and assumes no header."""
