"""From frames to a roll: position, one record for each defect, and coverage."""
