"""Questions about the values of variables: closed forms, ranges, liveness and trip counts."""
