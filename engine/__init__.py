"""Loading policies, and judging evidence against them."""
