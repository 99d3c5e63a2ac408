"""Judges lost criteria again: with stand-ins, or without the cells below the last check."""
