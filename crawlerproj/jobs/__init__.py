"""One package for each job, with its rows, readers, rules, printers and report."""
