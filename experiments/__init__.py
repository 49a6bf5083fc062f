"""The studies behind reports/, and the scripts that turn their results into its pages."""
