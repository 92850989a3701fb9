"""Recipes for the model files that the package ships. Run each as `python -m export.NAME`."""
