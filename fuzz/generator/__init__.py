"""Random programs, build options and schedules, all drawn from one source of choices."""
