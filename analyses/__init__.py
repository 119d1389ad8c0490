"""Questions about IR. An analysis never changes the program."""
