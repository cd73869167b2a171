"""Reading and writing a table a part at a time, so that memory does not grow with the file."""
