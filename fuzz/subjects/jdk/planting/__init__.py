"""Plants faults in the live C2 code of JVMs that we start, to measure what a campaign on a real JDK would notice."""
