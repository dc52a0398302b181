"""Random loop nests in C, and the runs that compare them with and without tdopt."""
