"""Holds each client model against the real client. docs/conformance.md explains how to run it."""
