"""What one rule says of one attribute at each tick: healthy, in breach, or not measured."""
