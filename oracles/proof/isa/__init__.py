"""One folder for each CPU. It lifts instructions to the shared operations, and names the registers."""
