"""An nmethod as it is read from a JVM or a dump, before its JVM's facts are added."""
