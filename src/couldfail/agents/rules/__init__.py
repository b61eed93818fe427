"""Standing rules, learned from an agent's failures and proven by replay."""
