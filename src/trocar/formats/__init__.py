"""One module a file format, with its reader and its writer."""
