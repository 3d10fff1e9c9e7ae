"""From files and sockets, through the classifiers, into a store."""
