"""Each page of reports/ is a module whose `report(results)` gives a `Page`."""
