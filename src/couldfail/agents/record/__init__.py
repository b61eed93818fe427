"""What agents ran and claimed in a repository. Hooks load this, so it imports as little as it can."""
