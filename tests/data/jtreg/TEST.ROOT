# It marks the root of a jtreg suite.
allowSmartActionArgs=true
