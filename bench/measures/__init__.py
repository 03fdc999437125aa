"""The measures of bench/speed, and what the benchmarks share."""
