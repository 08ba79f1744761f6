"""Turns a function written with NumPy into the actions of a step.

    function ──trace──> graph ──lower──> stages ──schedule──> plan ──compile──> program

`docs/architecture.md` says which module does what.
"""
