"""The wire protocol, its sockets, and the senders that speak it."""
