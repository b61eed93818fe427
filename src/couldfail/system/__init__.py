"""What touches the machine: processes, the sandbox, stored state and a model that the user names."""
