"""Pictures and reports from the files that xferbench writes. Nothing here computes a bandwidth."""
