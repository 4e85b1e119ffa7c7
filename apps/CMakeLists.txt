# The command line and the examples.
