"""Runs a student's code in a process of its own, which never imports the reference.

The trusted process runs `client`, `connection`, `launchers`, `loading`, `meter`, `patience` and
`submitted_code`. Both sides use `channel`. The rest runs in the worker or in its warm parent.
"""
