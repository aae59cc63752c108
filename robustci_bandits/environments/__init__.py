"""What policies play against."""
