"""What counts as a secret: values by their format, files and variables by their name."""
