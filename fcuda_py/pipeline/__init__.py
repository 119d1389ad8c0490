"""From a plan to a design: the table of passes, their sequences, and the manager that runs them."""
