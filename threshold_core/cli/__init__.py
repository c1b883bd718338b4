"""The command line: a thin face over the other parts, which it imports only when a command needs them."""
