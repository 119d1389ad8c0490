"""Questions about the threads of a block: on what they agree, and which of them do anything."""
