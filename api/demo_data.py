"""The made-up applications that the demo runs on."""

from fairpolicy.evidence.portfolio import Portfolio, generate_portfolio, with_times, write_portfolio

__all__ = ["Portfolio", "generate_portfolio", "with_times", "write_portfolio"]
