"""The metric layer: from scored applications to an evidence bundle."""
