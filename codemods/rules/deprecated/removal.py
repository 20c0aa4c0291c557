"""When the specification may drop what it has deprecated."""

IN_A_YEAR = "is deprecated, and may be removed from 2027-07-28"
