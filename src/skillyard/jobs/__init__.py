"""Durable jobs, on DBOS."""
