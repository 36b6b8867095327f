"""A family is a function from random draws to a kernel. The recorded timings are of its exact text."""
