"""The processes of `filterd serve`: a supervisor that holds the sockets, and workers that serve them."""
