"""Sums over defects and stretches, so that a statistic over years reads thousands of rows and not millions.

Triggers enter every change of a record in a table of changes, and now and then fold that into the sums.
An answer adds the sums, the changes that are not folded yet, and the records at the ragged ends of a period.
"""
