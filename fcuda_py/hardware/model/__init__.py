"""A model of what Vitis builds from a design.

`controller` cuts the design into steps and schedules each one's `circuit`. `area` adds up what the
steps hold, and `timing` runs them for given arguments. The linter reads the same steps.
"""
