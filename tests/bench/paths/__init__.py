"""The parts of the `rows` benchmark, which times every command and route that has no peer to be timed beside."""
