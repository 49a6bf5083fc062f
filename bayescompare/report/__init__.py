"""Reports: figures, tables and pages made from results."""
