"""What follows a sustained breach."""
