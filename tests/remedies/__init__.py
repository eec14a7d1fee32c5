"""The table of problems that `check` and `doctor` report, by subject.

commands/test_remedies.py follows the remedy of each row.
"""
