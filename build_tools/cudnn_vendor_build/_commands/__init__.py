"""One module for each command. Its first function names the command's steps."""
