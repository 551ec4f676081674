"""Numerical methods: arrays in, frozen records out."""
