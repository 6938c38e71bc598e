"""One module per command, with a one-line docstring, `add_arguments(parser)` and `run(args)`.

Every module here is imported to print `--help`, so each imports the library inside `run`.
"""
