"""Learning from similarities that are not positive semi-definite."""
