"""What a finished design is worth: its text, its contract and its estimate."""
