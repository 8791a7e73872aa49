"""What only a station with several cameras needs."""
