"""What the runners share that start a test command for every experiment."""
