"""Devices and batches."""
