"""Inside an agent: its hooks, the gate at Stop, the freeze, and installing them."""
