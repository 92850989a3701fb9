"""The protocol of a recognition model, the table of families, and a folder for each family."""
