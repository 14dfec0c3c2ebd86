"""Nightly benchmarks: a sweep trained afresh each night, and judged against a reference night."""
