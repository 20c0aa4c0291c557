"""Making, configuring and combining servers."""
