"""What a finished ensemble says about a row: its place, density, gaps and oddities."""
