"""The public API, the manual, the packages, the samples and the tools."""
