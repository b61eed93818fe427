"""`couldfail mcp`: checks for an agent that asks before it claims."""
