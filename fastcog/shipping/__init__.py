"""A policy for people to read, and as source code for other programs to run."""
