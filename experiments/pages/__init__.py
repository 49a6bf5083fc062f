"""Each page of reports/ is a module whose `report(results)` gives its title, findings and sections."""
