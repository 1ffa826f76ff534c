"""Starting .NET, and what crosses between it and Python."""
