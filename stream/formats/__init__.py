"""FCS files and tables, read into one `Events` type."""
