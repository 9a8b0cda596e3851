"""The code under test: how it is called, in a process of its own, and what its answer claims."""
