"""From a file or a frame to a `Sheet` of cells, and from a sheet to a `Dataset`."""
