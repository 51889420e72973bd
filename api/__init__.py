"""Policy as code for fair lending."""
