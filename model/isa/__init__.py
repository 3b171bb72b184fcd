"""One folder for each CPU: its decoder, registers, calling conventions and control flow."""
