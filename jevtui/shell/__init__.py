"""Turns a command line into what it would do. Nothing here runs a command or decides on one.

`walker` follows bash's structure and `expansion` its words, and both doubt what the real shell
(`dialects`) reads otherwise. What each program does with its arguments is data, in `programs/`.
The disk is seen only through the `Disk` that is passed in.
"""
