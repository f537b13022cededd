"""The clean view of a note, and its windows."""
